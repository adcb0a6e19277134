#pragma once
#include "kernels/forward_context.h"

namespace buntai::kernels {

// Divides each row of `input`, [tokens, hidden_size], by its root mean square and multiplies it by
// `weight`.
at::Tensor rms_norm(const at::Tensor& input, const at::Tensor& weight, float epsilon,
                    const ForwardContext& context);

}  // namespace buntai::kernels
