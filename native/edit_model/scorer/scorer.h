#pragma once
#include "edit_model/scorer/matvec.h"

namespace buntai::edit_model {

// Maps the features of an edit to its log-odds against keeping the word: a linear model plus one
// ReLU hidden layer. No feature identifies a word, so the scorer cannot memorize training pairs.
class Scorer {
 public:
  static constexpr int kHiddenSize = 24;
  // The rows of Weights. Rows before kFirstHiddenBiasRow are indexed by feature, the others by
  // hidden unit.
  enum Row : int {
    // Rows 0 to kCandidateTypeCount - 1 hold the linear weights of each candidate type.
    // This row holds linear weights that are added for all types but kTokenEdit.
    kSharedRow = kCandidateTypeCount,
    // One row of input weights per hidden unit.
    kFirstHiddenRow,
    // One row of hidden biases per candidate type.
    kFirstHiddenBiasRow = kFirstHiddenRow + kHiddenSize,
    kOutputRow = kFirstHiddenBiasRow + int{kCandidateTypeCount},
    kRowCount
  };
  static_assert(kHiddenSize <= kFeatureCount && kFirstHiddenBiasRow <= kLaneCount);
  // [kRowCount, kFeatureCount]
  using Weights = std::array<FeatureValues, kRowCount>;

  struct ForwardResult {
    std::array<float, kHiddenSize> activations;
    float logit;
  };

  // Uses the prior: fixed linear weights that work without training data.
  Scorer();
  explicit Scorer(const Weights& weights);
  // Parses the result of serialize_weights(). Throws CORRUPT_MODEL.
  explicit Scorer(const std::vector<std::string>& entries);

  ForwardResult forward(const FeatureVector& features) const;
  float compute_logit(const FeatureVector& features) const { return forward(features).logit; }
  const Weights& get_weights() const { return weights_; }
  // Returns the weights in row-major order, quantized to fixed-point integers.
  std::vector<std::string> serialize_weights() const;

 private:
  Weights weights_;
  // The transpose of the rows before kFirstHiddenBiasRow, so that one matvec evaluates all of them.
  alignas(64) LaneMatrix transposed_weights_ = {};
};

}  // namespace buntai::edit_model
