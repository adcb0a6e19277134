#pragma once
#include "layers/parameters.h"

namespace buntai::layers {

class Linear {
 public:
  // An empty `bias_initializer` omits the bias.
  Linear(const ParameterScope& scope, int64_t in_features, int64_t out_features,
         const weights::Initializer& weight_initializer,
         const weights::Initializer& bias_initializer = {})
      : weight_(scope.add_parameter("weight", {out_features, in_features}, weight_initializer,
                                    kernels::WeightRole::kProjection)),
        bias_(bias_initializer ? scope.add_parameter("bias", {out_features}, bias_initializer)
                               : nullptr) {}

  // Xavier-uniform weights, and the bias initialization of nn.Linear.
  Linear(const ParameterScope& scope, int64_t in_features, int64_t out_features)
      : Linear(scope, in_features, out_features, make_xavier_initializer(out_features, in_features),
               make_uniform_initializer(1 / std::sqrt(in_features))) {}

  // [tokens, in_features] to [tokens, out_features]
  at::Tensor forward(const at::Tensor& input, const kernels::ForwardContext& context) const {
    const auto bias = bias_ ? std::optional(bias_->tensor) : std::nullopt;
    auto output = kernels::linear(input, *weight_, bias, context);
    if (auto& adapter = weight_->adapter) {
      const auto low_rank = kernels::linear(input, adapter->down, {}, context);
      output.add_(kernels::linear(low_rank, adapter->up, {}, context));
    }
    return output;
  }

 private:
  Parameter *weight_, *bias_;
};

}  // namespace buntai::layers
