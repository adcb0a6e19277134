#include "edit_model/scorer/scorer.h"

#include <charconv>

namespace buntai::edit_model {
namespace {

// Saved weights are fixed-point numbers with this denominator.
constexpr float kWeightScale = 1 << 12;

Scorer::Weights make_prior_weights() {
  Scorer::Weights weights = {};
  auto &shared = weights[Scorer::kSharedRow], &rule = weights[kRuleEdit],
       &token_edit = weights[kTokenEdit];
  auto &homophone = weights[kHomophoneEdit], &kanji_paraphrase = weights[kKanjiParaphraseEdit],
       &synonym = weights[kSynonymEdit];
  rule[kBias] = -0.7f;
  for (int context = 0; context < kContextTypeCount; ++context) {
    rule[kFirstAppliedInContext + context] = context == kAnyContext ? 0.6f : 0.3f;
    rule[kFirstKeptInContext + context] = context == kAnyContext ? -0.4f : -0.15f;
  }
  rule[kIsAppliedOnce] = -0.7f;
  rule[kIsNeverKept] = 0.7f;
  rule[kOriginalLength] = rule[kReplacementLength] = -0.7f;
  rule[kIsDeletion] = -1.5f;
  shared[kIsWordAbsentFromTarget] = 1.2f;
  shared[kOriginalTargetCount] = -0.4f;
  shared[kTagChangeLogOdds] = 0.3f;
  shared[kReplacementTargetCount] = shared[kReplacementLogRatio] =
      shared[kReplacementLeftLogRatio] = shared[kReplacementRightLogRatio] = 0.2f;
  shared[kOriginalLeftLogRatio] = shared[kOriginalPmi] = -0.2f;
  shared[kReplacementLeftPmi] = shared[kReplacementRightPmi] = 0.2f;
  shared[kLeftTagPmiGain] = shared[kRightTagPmiGain] = 0.3f;
  shared[kHasSameReading] = 0.7f;
  shared[kHasSameLastTag] = 0.3f;
  shared[kHasBoundMorphemeMismatch] = -1;
  shared[kKanjiPrecision] = 0.6f;
  homophone[kBias] = -2;
  homophone[kReadingLength] = 1;
  kanji_paraphrase[kBias] = -3;
  kanji_paraphrase[kEditPatternFrequency] = 0.5f;
  synonym[kBias] = -2;
  weights[kNumeralEdit][kBias] = -2;
  weights[kNumeralEdit][kEditPatternFrequency] = 0.5f;
  shared[kSynonymScore] = 0.5f;
  token_edit[kBias] = -1.3f;
  token_edit[kIsWordAbsentFromTarget] = 2;
  token_edit[kWordKeptCount] = token_edit[kOriginalTargetCount] = -0.35f;
  token_edit[kWordChangedCount] = 0.6f;
  token_edit[kTagChangeLogOdds] = 0.3f;
  token_edit[kNeighborLogRatio] = -0.2f;
  return weights;
}

Scorer::Weights parse_weights(const std::vector<std::string>& entries) {
  Scorer::Weights weights;
  auto entry = entries.begin();
  for (auto& row : weights) {
    for (float& weight : row) {
      int32_t fixed_point = 0;
      if (entry == entries.end() ||
          std::from_chars(entry->data(), entry->data() + entry->size(), fixed_point).ec !=
              std::errc()) {
        throw core::Error("CORRUPT_MODEL",
                          "vocabulary.json is corrupt: entry " +
                              std::to_string(entry - entries.begin()) +
                              " of \"weights\" is missing or not a 32-bit integer.");
      }
      weight = fixed_point / kWeightScale;
      ++entry;
    }
  }
  return weights;
}

}  // namespace

Scorer::Scorer() : Scorer(make_prior_weights()) {}

Scorer::Scorer(const std::vector<std::string>& entries) : Scorer(parse_weights(entries)) {}

Scorer::Scorer(const Weights& weights) : weights_(weights) {
  for (int row = 0; row < kFirstHiddenBiasRow; ++row) {
    for (int feature = 0; feature < kFeatureCount; ++feature)
      transposed_weights_[feature][row] = weights_[row][feature];
  }
}

std::vector<std::string> Scorer::serialize_weights() const {
  std::vector<std::string> entries;
  for (const auto& row : weights_) {
    for (const float weight : row)
      entries.push_back(std::to_string(std::lround(weight * kWeightScale)));
  }
  return entries;
}

Scorer::ForwardResult Scorer::forward(const FeatureVector& features) const {
  const LaneVector row_sums = matvec(transposed_weights_, features.values);
  const FeatureValues& hidden_biases = weights_[kFirstHiddenBiasRow + int{features.candidate_type}];
  ForwardResult result{{}, row_sums[features.candidate_type]};
  for (int unit = 0; unit < kHiddenSize; ++unit)
    result.activations[unit] =
        std::max(0.f, row_sums[kFirstHiddenRow + unit] + hidden_biases[unit]);
  for (int unit = 0; unit < kHiddenSize; ++unit)
    result.logit += weights_[kOutputRow][unit] * result.activations[unit];
  if (features.candidate_type != kTokenEdit) result.logit += row_sums[kSharedRow];
  return result;
}

}  // namespace buntai::edit_model
