#include "layers/stack.h"

namespace buntai::layers {

Stack::Stack(const ParameterScope& scope, const StackConfig& config) : config_(config) {
  for (int64_t index = 0; index < config.layer_count; ++index) {
    const ParameterScope layer = scope / std::to_string(index);
    layers_.push_back({{layer / "self_attention", config.layer},
                       std::nullopt,
                       {layer / "feed_forward", config.layer}});
    if (config.has_cross_attention)
      layers_.back().cross_attention.emplace(layer / "cross_attention", config.layer);
  }
  if (config.pre_norm) final_norm_.emplace(scope / "norm", config.layer);
  if (config.relative_positions) {
    relative_bias_.emplace(scope, config.layer.head_count, *config.relative_positions,
                           config.has_cross_attention);
  }
}

at::Tensor Stack::forward(const at::Tensor& hidden, StackState& state,
                          kernels::ForwardContext& context) const {
  if (context.use_aten_ops) return forward_padded(hidden, state, context);
  if (relative_bias_ && !state.bias) state.bias = relative_bias_->get_bias_by_distance();
  return run_layers(hidden, state, context);
}

at::Tensor Stack::run_layers(at::Tensor hidden, StackState& state,
                             kernels::ForwardContext& context) const {
  auto apply_sublayer = [&](const auto& block, auto&&... arguments) {
    const auto input = config_.pre_norm ? block.norm.forward(hidden, context) : hidden;
    hidden =
        kernels::dropout(block.sublayer.forward(input, arguments..., context), context, hidden);
    if (!config_.pre_norm) hidden = block.norm.forward(hidden, context);
  };
  for (size_t index = 0; index < layers_.size(); ++index) {
    const Layer& layer = layers_[index];
    apply_sublayer(layer.self_attention, state.bias, state.self_layout,
                   state.kv_caches.empty() ? nullptr : &state.kv_caches[index]);
    if (layer.cross_attention) {
      apply_sublayer(*layer.cross_attention,
                     state.cross_key_values.empty()
                         ? project_key_values(index, state.encoder_output, context)
                         : state.cross_key_values[index],
                     state.cross_layout);
    }
    apply_sublayer(layer.feed_forward);
  }
  if (final_norm_) hidden = final_norm_->forward(hidden, context);
  return config_.layer.style == LayerStyle::kT5 ? kernels::dropout(hidden, context) : hidden;
}

}  // namespace buntai::layers
