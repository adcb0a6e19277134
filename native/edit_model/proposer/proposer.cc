#include "edit_model/proposer/proposer.h"

#include "edit_model/actions.h"

namespace buntai::edit_model {
namespace {

// The minimum probability of a proposal. A training pair attests that a rule preserves meaning. The
// other candidate types are inferred from similarity and may change it, so their threshold is
// higher.
constexpr float kMinRuleProbability = 0.01f, kMinInferredProbability = 0.08f;
constexpr float kMaxProposalLogit = 30;

}  // namespace

void Proposer::cache_rule_counts() {
  rule_table.for_each_rule([&](Rule& rule) {
    rule.max_applied_count = counts[hash_combine(kAppliedCount, rule.hash, kAnyContext)];
  });
}

WordProposals Proposer::propose_edits(const Counts& visible_counts, Words sentence,
                                      int32_t word_index) const {
  auto [proposals, feature_vectors] =
      generate_candidates(rule_table, visible_counts, sentence, word_index);
  auto compute_clamped_logit = [&](const FeatureVector& features) {
    return std::clamp(scorer.compute_logit(features), -kMaxProposalLogit, kMaxProposalLogit);
  };
  if (proposals.empty()) return {{}, compute_clamped_logit(feature_vectors.back())};
  std::vector<float> logits;
  float total_odds = 1;  // Keeping the word has logit 0.
  for (const FeatureVector& features : feature_vectors)
    total_odds += std::exp(logits.emplace_back(compute_clamped_logit(features)));
  WordProposals result{{}, logits.back()};
  for (size_t index = 0; index < proposals.size(); ++index) {
    const float min_probability = feature_vectors[index].candidate_type == kRuleEdit
                                      ? kMinRuleProbability
                                      : kMinInferredProbability;
    if (std::exp(logits[index]) < min_probability * total_odds) continue;
    result.proposals.emplace_back(std::move(proposals[index])).logit = logits[index];
  }
  std::ranges::stable_sort(result.proposals, std::greater(), &Proposal::logit);
  if (std::ssize(result.proposals) > kMaxProposals) result.proposals.resize(kMaxProposals);
  return result;
}

}  // namespace buntai::edit_model
