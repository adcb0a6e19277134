#pragma once
#include "layers/parameters.h"

namespace buntai::layers {

class Embedding {
 public:
  // `role` is kEmbedding or kLmHead.
  Embedding(const ParameterScope& scope, int64_t vocabulary_size, int64_t hidden_size,
            const weights::Initializer& initializer,
            kernels::WeightRole role = kernels::WeightRole::kEmbedding)
      : weight_(scope.add_parameter("weight", {vocabulary_size, hidden_size}, initializer, role)) {}

  const at::Tensor& weight() const { return weight_->tensor; }

  // Returns [ids.size(), hidden_size].
  at::Tensor forward(std::span<const int32_t> ids) const { return weight_->gather_rows(ids); }

  // Uses the matrix as an LM head: [tokens, hidden_size] to [tokens, vocabulary_size].
  kernels::Logits compute_logits(const at::Tensor& hidden,
                                 const kernels::ForwardContext& context) const {
    return kernels::compute_logits(hidden, *weight_, context);
  }

 private:
  kernels::Weight* weight_;
};

}  // namespace buntai::layers
