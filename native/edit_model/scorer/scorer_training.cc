#include "edit_model/scorer/scorer_training.h"

#include <random>

namespace buntai::edit_model {
namespace {

constexpr int kStepCount = 1200;
constexpr size_t kMaxBatchSize = 1024;
constexpr float kLearningRate = 0.025f;
// The precision of the Gaussian prior on the linear weights, and on all others, whose mean is 0.
constexpr float kL2Strength = 20, kHiddenL2Strength = 10;
// The input weights of the hidden layer are initialized uniformly in [-kInitRange, kInitRange].
constexpr float kInitRange = 0.15f;

// Examples are sampled from random addresses, and a cache miss takes longer than the gradient. GCC
// removes calls to a function that only prefetches, unless it is inlined first.
[[gnu::always_inline]] inline void prefetch_next_examples(
    std::span<const TrainingExample* const> batch, size_t index) {
  constexpr size_t kPrefetchDistance = 4, kCacheLineBytes = 64;
  if (index + 2 * kPrefetchDistance >= batch.size()) return;
  __builtin_prefetch(batch[index + 2 * kPrefetchDistance]);
  const auto bytes = std::as_bytes(std::span(batch[index + kPrefetchDistance]->candidates));
  for (size_t offset = 0; offset < bytes.size(); offset += kCacheLineBytes)
    __builtin_prefetch(&bytes[offset]);
}

void backpropagate_candidate(const Scorer& scorer, const FeatureVector& candidate,
                             const Scorer::ForwardResult& forward_result, float logit_gradient,
                             ScorerGradient& gradient) {
  const auto& output_weights = scorer.get_weights()[Scorer::kOutputRow];
  LaneVector row_sum_gradients = {};
  for (int unit = 0; unit < Scorer::kHiddenSize; ++unit) {
    // Multiplying by a mask avoids an unpredictable branch.
    const float relu_mask = forward_result.activations[unit] != 0;
    row_sum_gradients[Scorer::kFirstHiddenRow + unit] =
        logit_gradient * output_weights[unit] * relu_mask;
  }
  for (int unit = 0; unit < Scorer::kHiddenSize; ++unit)
    gradient.rows[Scorer::kOutputRow][unit] += logit_gradient * forward_result.activations[unit];
  const int bias_row = Scorer::kFirstHiddenBiasRow + int{candidate.candidate_type};
  for (int unit = 0; unit < Scorer::kHiddenSize; ++unit)
    gradient.rows[bias_row][unit] += row_sum_gradients[Scorer::kFirstHiddenRow + unit];
  row_sum_gradients[candidate.candidate_type] = logit_gradient;
  if (candidate.candidate_type != kTokenEdit)
    row_sum_gradients[Scorer::kSharedRow] = logit_gradient;
  add_outer_product(gradient.transposed_rows, candidate.values, row_sum_gradients);
}

}  // namespace

void accumulate_gradient(const Scorer& scorer, const TrainingExample& example,
                         ScorerGradient& gradient) {
  struct ScoredCandidate {
    Scorer::ForwardResult forward_result;
    double odds;
  };
  thread_local std::vector<ScoredCandidate> reusable_buffer;
  auto& scored_candidates = reusable_buffer;
  scored_candidates.clear();
  double total_odds = 1, gold_odds = 0;
  for (const FeatureVector& candidate : example.candidates) {
    const Scorer::ForwardResult forward_result = scorer.forward(candidate);
    scored_candidates.push_back(
        {forward_result, std::exp(std::clamp<double>(forward_result.logit, -50, 50))});
    total_odds += scored_candidates.back().odds;
  }
  for (const int32_t index : example.gold_indices) gold_odds += scored_candidates[index].odds;
  for (size_t index = 0; index < scored_candidates.size(); ++index) {
    const auto& [forward_result, odds] = scored_candidates[index];
    const bool is_gold = std::ranges::count(example.gold_indices, index) > 0;
    backpropagate_candidate(scorer, example.candidates[index], forward_result,
                            odds / total_odds - (is_gold ? odds / gold_odds : 0), gradient);
  }
}

// Adam with betas (0.9, 0.99) and a learning rate that decays linearly to 0. Only the second moment
// is bias-corrected.
Scorer train_scorer(const std::vector<TrainingExample>& examples,
                    const core::CancellationToken& cancellation) {
  if (examples.empty()) return Scorer();
  const Scorer::Weights prior = Scorer().get_weights();
  Scorer::Weights weights = prior, first_moments = {}, second_moments = {};
  std::mt19937 generator;
  for (int unit = 0; unit < Scorer::kHiddenSize; ++unit) {
    for (float& weight : weights[Scorer::kFirstHiddenRow + unit])
      weight = kInitRange * (generator() * 2.f / generator.max() - 1);
  }
  const size_t batch_size = std::min(kMaxBatchSize, examples.size());
  std::vector<const TrainingExample*> batch(batch_size);
  for (int step = 1; step <= kStepCount; ++step) {
    cancellation.throw_if_cancelled();
    const Scorer scorer(weights);
    for (size_t index = 0; index < batch_size; ++index)
      batch[index] = &examples[batch_size < kMaxBatchSize ? index : generator() % examples.size()];
    ScorerGradient batch_gradient;
    for (size_t index = 0; index < batch_size; ++index) {
      prefetch_next_examples(batch, index);
      accumulate_gradient(scorer, *batch[index], batch_gradient);
    }
    const float step_size = kLearningRate * (1 - static_cast<float>(step) / kStepCount) *
                            std::sqrt(1 - std::pow(0.99f, static_cast<float>(step)));
    for (size_t row = 0; row < weights.size(); ++row) {
      for (int column = 0; column < kFeatureCount; ++column) {
        float& weight = weights[row][column];
        float& first_moment = first_moments[row][column];
        float& second_moment = second_moments[row][column];
        const float gradient =
            batch_gradient.get_value(row, column) * examples.size() / batch_size +
            (row < Scorer::kFirstHiddenRow ? kL2Strength : kHiddenL2Strength) *
                (weight - prior[row][column]);
        first_moment = std::lerp(first_moment, gradient, 0.1f);
        second_moment = std::lerp(second_moment, gradient * gradient, 0.01f);
        weight -= step_size * first_moment / (std::sqrt(second_moment) + 1e-6f);
      }
    }
  }
  // Quantize the weights, so that the scorer gives identical logits before saving and after
  // loading.
  return Scorer(Scorer(weights).serialize_weights());
}

}  // namespace buntai::edit_model
