#include "edit_model/scorer/features.h"

#include "edit_model/statistics/marked_phrases.h"
#include "japanese/kanji.h"

namespace buntai::edit_model {
namespace {

constexpr float kBytesPerKana = 3;
// These normalize kReadingLength and kSynonymScore to the magnitude of the other features.
constexpr float kTypicalReadingLength = 2.7f;
constexpr float kTypicalSynonymScore = 0.05f;

// `phrase`, between the two words that are adjacent to `range`.
class ContextWindow {
 public:
  ContextWindow(Words sentence, Range range, Words phrase)
      : previous_(japanese::get_word_or_boundary(sentence, range.begin - 1)),
        next_(japanese::get_word_or_boundary(sentence, range.end)),
        phrase_(phrase),
        first_words_{get_word(0), get_word(1), get_word(2), get_word(3)},
        last_words_{get_word(phrase.size()), next_} {}

  // Returns the window, truncated to NgramStats::kMaxOrder words.
  Words get_ngram() const {
    return Words(first_words_).first(std::min(first_words_.size(), phrase_.size() + 2));
  }
  Words get_left_bigram() const { return get_ngram().first(2); }
  Words get_right_bigram() const { return last_words_; }

 private:
  const Word& get_word(size_t index) const {
    return index == 0 ? previous_ : index <= phrase_.size() ? phrase_[index - 1] : next_;
  }

  const Word &previous_, &next_;
  Words phrase_;
  std::array<Word, NgramStats::kMaxOrder> first_words_;
  std::array<Word, 2> last_words_;
};

void set_rule_features(const Counts& counts, Words sentence, const CandidateEdit& edit,
                       FeatureValues& values) {
  const auto context_hashes = hash_contexts(sentence, edit.range);
  const Rule& rule = *edit.rule;
  for (int context = 0; context < kContextTypeCount; ++context) {
    values[kFirstAppliedInContext + context] =
        std::log1p(counts[hash_combine(kAppliedCount, rule.hash, context_hashes[context])]);
    values[kFirstKeptInContext + context] =
        std::log1p(counts[hash_combine(kKeptCount, rule.source_hash, context_hashes[context])]);
  }
  const float applied_count = counts[hash_combine(kAppliedCount, rule.hash, kAnyContext)];
  const float changed_count = counts[hash_combine(kChangedCount, rule.source_hash, kAnyContext)];
  values[kIsAppliedOnce] = applied_count == 1;
  values[kIsNeverKept] = values[kFirstKeptInContext] == 0;
  values[kOtherChangeCount] = std::log1p(std::max(0.f, changed_count - applied_count));
}

void set_original_features(const Counts& counts, const NgramStats& stats, Words sentence,
                           Range range, FeatureValues& values) {
  const Words original = range.slice(sentence);
  auto get_word_log_ratio = [&](const Word& word) {
    return stats.get_log_frequency_ratio({&word, 1});
  };
  const Word& most_marked_word = *std::ranges::min_element(original, {}, get_word_log_ratio);
  values[kWordLogRatio] = get_word_log_ratio(most_marked_word);
  values[kIsWordAbsentFromTarget] = stats.get_count(kTargetStyle, {&most_marked_word, 1}) == 0;
  values[kWordKeptCount] =
      std::log1p(counts[hash_combine(kKeptCount, most_marked_word.lemma_hash)]);
  values[kWordChangedCount] =
      std::log1p(counts[hash_combine(kChangedCount, most_marked_word.lemma_hash)]);
  values[kTagChangeLogOdds] =
      std::log((counts[get_tag_count_key(kChangedCount, most_marked_word)] + 1) /
               (counts[get_tag_count_key(kKeptCount, most_marked_word)] + 5));
  values[kOriginalLogRatio] =
      original.size() == 1 ? values[kWordLogRatio] : stats.get_log_frequency_ratio(original);
  values[kOriginalTargetCount] = std::log1p(stats.get_count(kTargetStyle, original));
  const ContextWindow window(sentence, range, original);
  values[kOriginalLeftLogRatio] = stats.get_log_frequency_ratio(window.get_left_bigram());
  values[kOriginalRightLogRatio] = stats.get_log_frequency_ratio(window.get_right_bigram());
  values[kNeighborLogRatio] = std::min({0.f, get_word_log_ratio(window.get_left_bigram()[0]),
                                        get_word_log_ratio(window.get_right_bigram()[1])});
  values[kOriginalLength] = std::log(original.size());
  values[kIsAllFunctionWords] = std::ranges::all_of(original, &Word::is_function_word);
}

void set_replacement_features(const NgramStats& stats, Words sentence, const CandidateEdit& edit,
                              FeatureValues& values) {
  const ContextWindow original(sentence, edit.range, edit.range.slice(sentence));
  const ContextWindow edited(sentence, edit.range, edit.replacement);
  auto get_log_count = [&](Words phrase) {
    return std::log1p(stats.get_count(kTargetStyle, phrase));
  };
  auto get_pmi = [&](Words bigram) { return stats.get_pmi(bigram[0], bigram[1]); };
  auto get_tag_pmi = [&](Words bigram) { return stats.get_tag_pmi(bigram[0], bigram[1]); };
  values[kReplacementLogRatio] = stats.get_log_frequency_ratio(edit.replacement);
  values[kReplacementTargetCount] = get_log_count(edit.replacement);
  values[kReplacementLeftLogRatio] = stats.get_log_frequency_ratio(edited.get_left_bigram());
  values[kReplacementRightLogRatio] = stats.get_log_frequency_ratio(edited.get_right_bigram());
  values[kReplacementLeftCount] = get_log_count(edited.get_left_bigram());
  values[kReplacementRightCount] = get_log_count(edited.get_right_bigram());
  values[kReplacementWindowCount] = get_log_count(edited.get_ngram());
  values[kOriginalPmi] = get_pmi(original.get_left_bigram()) + get_pmi(original.get_right_bigram());
  values[kReplacementLeftPmi] = get_pmi(edited.get_left_bigram());
  values[kReplacementRightPmi] = get_pmi(edited.get_right_bigram());
  values[kLeftTagPmiGain] =
      get_tag_pmi(edited.get_left_bigram()) - get_tag_pmi(original.get_left_bigram());
  values[kRightTagPmiGain] =
      get_tag_pmi(edited.get_right_bigram()) - get_tag_pmi(original.get_right_bigram());
  values[kReplacementLength] = std::log1p(edit.replacement.size());
  values[kIsDeletion] = edit.replacement.empty();
}

void set_similarity_features(const Counts& counts, const NgramStats& stats, Words original,
                             Words replacement, FeatureValues& values) {
  if (replacement.empty()) return;
  auto join_readings = [](Words words) {
    std::string reading;
    for (const Word& word : words) reading += word.get_feature(Morpheme::kReading);
    return reading;
  };
  const auto original_reading = join_readings(original);
  values[kHasSameReading] =
      !original_reading.empty() && original_reading == join_readings(replacement);
  const auto original_kanji = japanese::extract_kanji(japanese::join_surfaces(original));
  const auto replacement_kanji = japanese::extract_kanji(japanese::join_surfaces(replacement));
  const float shared_kanji_count = std::ranges::count_if(original_kanji, [&](char32_t kanji) {
    return replacement_kanji.find(kanji) != replacement_kanji.npos;
  });
  values[kKanjiRecall] = shared_kanji_count / std::max<float>(1, original_kanji.size());
  values[kKanjiPrecision] = shared_kanji_count / std::max<float>(1, replacement_kanji.size());
  values[kHasSameLastTag] = original.back().tag_hash == replacement.back().tag_hash;
  values[kIsReplacementWithoutKanji] = replacement_kanji.empty();
  values[kReadingLength] =
      std::log((1 + original_reading.size() / kBytesPerKana) / (1 + kTypicalReadingLength));
  values[kEditPatternFrequency] =
      std::log1p(counts[hash_combine(kEditPatternCount, hash_edit_pattern(original, replacement))]);
  auto get_subcategory = [](Words words) {
    return words[0].get_feature(Morpheme::kPosSubcategory1);
  };
  auto starts_with_bound_morpheme = [&](Words words) {
    return get_subcategory(words) == "非自立" || get_subcategory(words) == "接尾";
  };
  values[kHasBoundMorphemeMismatch] =
      get_subcategory(original) != get_subcategory(replacement) &&
      (starts_with_bound_morpheme(original) || starts_with_bound_morpheme(replacement));
  values[kSynonymScore] = std::log1p(counts[get_similarity_score_key(original, replacement)] /
                                     kSimilarityScoreScale / kTypicalSynonymScore);
  values[kLogCoverage] = std::min(0.f, std::log(stats.get_coverage(replacement, original)));
}

}  // namespace

FeatureVector extract_features(const Counts& counts, const NgramStats& stats, Words sentence,
                               const CandidateEdit& edit) {
  FeatureVector features{edit.type};
  auto& values = features.values;
  values[kBias] = 1;
  set_original_features(counts, stats, sentence, edit.range, values);
  if (edit.type == kTokenEdit) return features;
  if (edit.rule) set_rule_features(counts, sentence, edit, values);
  set_replacement_features(stats, sentence, edit, values);
  set_similarity_features(counts, stats, edit.range.slice(sentence), edit.replacement, values);
  return features;
}

}  // namespace buntai::edit_model
