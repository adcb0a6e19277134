#pragma once
#include "layers/attention.h"
#include "layers/feed_forward.h"
#include "layers/layer_norm.h"
#include "layers/relative_bias.h"

namespace buntai::layers {

struct StackConfig {
  LayerConfig layer;
  int64_t layer_count;
  // True for a decoder.
  bool has_cross_attention;
  // Pre-norm applies a norm before each sublayer and after the last layer. Post-norm applies one
  // after each sublayer only.
  bool pre_norm;
  // If set, self-attention has a relative position bias, shared by all layers.
  std::optional<RelativePositionConfig> relative_positions;
};

// The attention layouts and the cached tensors of a forward pass.
struct StackState {
  kernels::AttentionLayout self_layout;
  // Decoders only.
  kernels::AttentionLayout cross_layout = {};
  // [source tokens, hidden_size]
  at::Tensor encoder_output = {};
  // One entry per layer during decoding; empty for complete sequences. cross_key_values comes from
  // Stack::project_key_values.
  std::vector<at::Tensor> cross_key_values = {};
  std::vector<KvCache> kv_caches = {};
  // The relative position bias, computed by the first call and reused by later ones.
  std::optional<at::Tensor> bias = {};
};

// An encoder or a decoder: the layers between the embeddings and the LM head.
class Stack {
 public:
  Stack(const ParameterScope& scope, const StackConfig& config);

  const StackConfig& config() const { return config_; }
  // Returns a layer's cross-attention keys and values for `encoder_output`, which is
  // [source tokens, hidden_size].
  at::Tensor project_key_values(size_t layer_index, const at::Tensor& encoder_output,
                                const kernels::ForwardContext& context) const {
    return layers_[layer_index].cross_attention->sublayer.project_key_values(encoder_output,
                                                                             context);
  }
  // hidden: [tokens, hidden_size]; the result has the same shape.
  at::Tensor forward(const at::Tensor& hidden, StackState& state,
                     kernels::ForwardContext& context) const;

 private:
  at::Tensor forward_padded(const at::Tensor& hidden, const StackState& state,
                            const kernels::ForwardContext& context) const;
  at::Tensor run_layers(at::Tensor hidden, StackState& state,
                        kernels::ForwardContext& context) const;

  template <class Sublayer>
  struct SublayerWithNorm {
    SublayerWithNorm(const ParameterScope& scope, const LayerConfig& config)
        : sublayer(scope, config), norm(scope / "norm", config) {}
    Sublayer sublayer;
    LayerNorm norm;
  };
  struct Layer {
    SublayerWithNorm<SelfAttention> self_attention;
    std::optional<SublayerWithNorm<CrossAttention>> cross_attention;
    SublayerWithNorm<FeedForward> feed_forward;
  };

  StackConfig config_;
  std::vector<Layer> layers_;
  std::optional<LayerNorm> final_norm_;
  std::optional<RelativeBias> relative_bias_;
};

}  // namespace buntai::layers
