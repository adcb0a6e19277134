#pragma once
#include "kernels/ops/attention.h"
#include "layers/layer_config.h"
#include "layers/linear.h"

namespace buntai::layers {

// The self-attention KV cache of one layer.
struct KvCache {
  at::Tensor key_values;     // [cache rows, 2 * attention_size]: key, then value.
  at::Tensor write_indices;  // [tokens]: the cache row of each token of this step.
};

// The part of nn.MultiheadAttention that follows its input projection.
class MultiHeadAttention {
 public:
  MultiHeadAttention(const ParameterScope& scope, const LayerConfig& config);

  // query: [query tokens, attention_size]; key_value: [key tokens, 2 * attention_size].
  // Returns [query tokens, hidden_size].
  at::Tensor forward(const at::Tensor& query, const at::Tensor& key_value,
                     const std::optional<at::Tensor>& bias, const kernels::AttentionLayout& layout,
                     kernels::ForwardContext& context) const;

 private:
  int64_t head_count_;
  float scale_;
  Linear output_;
};

class SelfAttention {
 public:
  SelfAttention(const ParameterScope& scope, const LayerConfig& config);

  // hidden: [tokens, hidden_size]; the result has the same shape.
  // bias: [head_count, 2 * max_distance + 1], indexed by relative position.
  // cache: may be null. Otherwise this step's keys and values are written to it, and the key ranges
  // of `layout` refer to its rows.
  at::Tensor forward(const at::Tensor& hidden, const std::optional<at::Tensor>& bias,
                     const kernels::AttentionLayout& layout, KvCache* cache,
                     kernels::ForwardContext& context) const;

 private:
  Linear query_key_value_;
  MultiHeadAttention attention_;
};

class CrossAttention {
 public:
  CrossAttention(const ParameterScope& scope, const LayerConfig& config);

  // [source tokens, hidden_size] to [source tokens, 2 * attention_size]. Called once per batch.
  at::Tensor project_key_values(const at::Tensor& encoder_output,
                                const kernels::ForwardContext& context) const {
    return key_value_.forward(encoder_output, context);
  }

  // hidden: [tokens, hidden_size]; the result has the same shape. `key_value` comes from
  // project_key_values.
  at::Tensor forward(const at::Tensor& hidden, const at::Tensor& key_value,
                     const kernels::AttentionLayout& layout,
                     kernels::ForwardContext& context) const {
    return attention_.forward(query_.forward(hidden, context), key_value, {}, layout, context);
  }

 private:
  Linear query_, key_value_;
  MultiHeadAttention attention_;
};

}  // namespace buntai::layers
