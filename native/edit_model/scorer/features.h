#pragma once
#include "edit_model/statistics/ngram_stats.h"
#include "edit_model/statistics/rule_counts.h"

// The scorer's input features. Saved weights depend on the order of both enums.
namespace buntai::edit_model {

// How a candidate was generated. kTokenEdit represents every edit that is not proposed.
enum CandidateType {
  kRuleEdit,
  kHomophoneEdit,
  kKanjiParaphraseEdit,
  kSynonymEdit,
  kNumeralEdit,
  kTokenEdit,
  kCandidateTypeCount
};

// "Original" is the phrase that an edit replaces. "LogRatio" is
// NgramStats::get_log_frequency_ratio. Counts, frequencies and lengths are log-scaled.
enum Feature {
  kBias,
  // One feature per ContextType: how often the rule was applied, and how often its source was kept.
  kFirstAppliedInContext,
  kFirstKeptInContext = kFirstAppliedInContext + int{kContextTypeCount},
  kIsAppliedOnce = kFirstKeptInContext + int{kContextTypeCount},
  kIsNeverKept,
  kOtherChangeCount,
  // Features of the original word with the lowest log frequency ratio.
  kWordLogRatio,
  kIsWordAbsentFromTarget,
  kWordKeptCount,
  kWordChangedCount,
  kTagChangeLogOdds,
  // The log frequency ratio and the target-style count of each side.
  kOriginalLogRatio,
  kOriginalTargetCount,
  kReplacementLogRatio,
  kReplacementTargetCount,
  // The same statistics for the bigram at each boundary, and for the phrase with both neighbors.
  kOriginalLeftLogRatio,
  kOriginalRightLogRatio,
  kReplacementLeftLogRatio,
  kReplacementRightLogRatio,
  kReplacementLeftCount,
  kReplacementRightCount,
  kReplacementWindowCount,
  // Pointwise mutual information across the boundaries. A gain is replacement minus original.
  kOriginalPmi,
  kReplacementLeftPmi,
  kReplacementRightPmi,
  kLeftTagPmiGain,
  kRightTagPmiGain,
  // The lower log frequency ratio of the two neighbors, capped at 0.
  kNeighborLogRatio,
  kOriginalLength,
  kReplacementLength,
  kIsDeletion,
  kIsAllFunctionWords,
  kHasSameReading,
  // The shared kanji as a fraction of the original's kanji, and of the replacement's.
  kKanjiRecall,
  kKanjiPrecision,
  kHasSameLastTag,
  kIsReplacementWithoutKanji,
  kReadingLength,
  kEditPatternFrequency,
  kHasBoundMorphemeMismatch,
  // Synonym::similarity_score, which is mined from unpaired text.
  kSynonymScore,
  // The logarithm of NgramStats::get_coverage, capped at 0.
  kLogCoverage,
  kFeatureCount
};

using FeatureValues = std::array<float, kFeatureCount>;

struct FeatureVector {
  CandidateType candidate_type;
  FeatureValues values = {};
};

// An edit that replaces the words in `range` of a sentence with `replacement`.
struct CandidateEdit {
  CandidateType type;
  Range range;
  std::vector<Word> replacement = {};
  // Null unless `type` is kRuleEdit.
  const Rule* rule = nullptr;
};

FeatureVector extract_features(const Counts& counts, const NgramStats& stats, Words sentence,
                               const CandidateEdit& edit);

}  // namespace buntai::edit_model
