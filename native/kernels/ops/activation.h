#pragma once
#include "kernels/forward_context.h"

namespace buntai::kernels {

enum class Activation { kRelu, kGelu, kGeluTanh, kSilu };

// May overwrite `input`.
at::Tensor apply_activation(Activation activation, at::Tensor input);

// input: [tokens, 2 * row_size], gates followed by values. Returns activation(gates) * values.
at::Tensor gated_activation(Activation activation, const at::Tensor& input,
                            const ForwardContext& context);

}  // namespace buntai::kernels
