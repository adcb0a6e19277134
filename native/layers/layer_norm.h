#pragma once
#include "kernels/ops/rms_norm.h"
#include "layers/layer_config.h"
#include "layers/parameters.h"

namespace buntai::layers {

class LayerNorm {
 public:
  LayerNorm(const ParameterScope& scope, const LayerConfig& config)
      : weight_(scope.add_parameter("weight", {config.hidden_size}, make_constant_initializer(1))),
        bias_(config.style == LayerStyle::kT5 ? nullptr
                                              : scope.add_parameter("bias", {config.hidden_size},
                                                                    make_constant_initializer(0))),
        epsilon_(config.norm_epsilon) {}

  // hidden: [tokens, hidden_size]; the result has the same shape.
  at::Tensor forward(const at::Tensor& hidden, const kernels::ForwardContext& context) const {
    const auto& weight = weight_->tensor;
    return bias_ ? at::layer_norm(hidden, weight.sizes(), weight, bias_->tensor, epsilon_)
                 : kernels::rms_norm(hidden, weight, epsilon_, context);
  }

 private:
  Parameter *weight_, *bias_;
  float epsilon_;
};

}  // namespace buntai::layers
