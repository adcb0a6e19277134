#pragma once
#include "kernels/forward_context.h"

namespace buntai::kernels {

// Returns residual + dropout(input). `residual` has the shape of `input`, or is absent.
at::Tensor dropout(const at::Tensor& input, ForwardContext& context,
                   const std::optional<at::Tensor>& residual = {});

}  // namespace buntai::kernels
