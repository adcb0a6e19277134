#pragma once
#include "kernels/ops/dropout.h"
#include "layers/layer_config.h"
#include "layers/linear.h"

namespace buntai::layers {

class FeedForward {
 public:
  FeedForward(const ParameterScope& scope, const LayerConfig& config)
      : config_(config),
        up_projection_(make_linear(scope / "expand", config.hidden_size,
                                   (config.is_gated ? 2 : 1) * config.feed_forward_size)),
        down_projection_(
            make_linear(scope / "contract", config.feed_forward_size, config.hidden_size)) {}

  // hidden: [tokens, hidden_size]; the result has the same shape.
  at::Tensor forward(const at::Tensor& hidden, kernels::ForwardContext& context) const {
    const auto projected = up_projection_.forward(hidden, context);
    const auto activated = config_.is_gated
                               ? kernels::gated_activation(config_.activation, projected, context)
                               : kernels::apply_activation(config_.activation, projected);
    return down_projection_.forward(kernels::dropout(activated, context), context);
  }

 private:
  Linear make_linear(const ParameterScope& scope, int64_t in_features, int64_t out_features) const {
    if (config_.style == LayerStyle::kT5)
      return {scope, in_features, out_features,
              make_normal_initializer(1 / std::sqrt(in_features))};
    return {scope, in_features, out_features};
  }

  LayerConfig config_;
  Linear up_projection_, down_projection_;
};

}  // namespace buntai::layers
