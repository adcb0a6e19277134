#pragma once
#include "kernels/forward_context.h"

namespace buntai::kernels {

// logits: [tokens, vocabulary_size]; targets: [tokens]. Returns the mean over the tokens.
at::Tensor cross_entropy(const at::Tensor& logits, std::span<const int32_t> targets,
                         float label_smoothing, const ForwardContext& context);

}  // namespace buntai::kernels
