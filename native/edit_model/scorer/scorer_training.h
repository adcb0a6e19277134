#pragma once
#include "core/cancellation.h"
#include "edit_model/scorer/scorer.h"

namespace buntai::edit_model {

// The candidate edits at one word of a training pair, with their labels.
struct TrainingExample {
  std::vector<FeatureVector> candidates;
  // The candidates that agree with the target. Empty if the word is kept.
  std::vector<int32_t> gold_indices;
};

// A gradient with respect to Scorer::Weights.
struct ScorerGradient {
  float get_value(int row, int column) const {
    return row < Scorer::kFirstHiddenBiasRow ? transposed_rows[column][row] : rows[row][column];
  }

  // The rows before kFirstHiddenBiasRow accumulate in `transposed_rows`, and the others in `rows`.
  alignas(64) LaneMatrix transposed_rows = {};
  Scorer::Weights rows = {};
};

// Adds the gradient of the example's loss to `gradient`. The loss is the negative log of the total
// probability of the gold candidates, under a softmax in which keeping the word has logit 0.
void accumulate_gradient(const Scorer& scorer, const TrainingExample& example,
                         ScorerGradient& gradient);

// Minimizes the summed loss plus an L2 penalty on the distance from the weights of Scorer(). The
// fewer the examples, the closer the result stays to that prior.
Scorer train_scorer(const std::vector<TrainingExample>& examples,
                    const core::CancellationToken& cancellation);

}  // namespace buntai::edit_model
