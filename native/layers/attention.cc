#include "layers/attention.h"

#include "kernels/ops/scatter_rows.h"

namespace buntai::layers {
namespace {

// A fused projection onto `query_key_count` queries or keys, followed by `value_count` values.
Linear make_input_projection(const ParameterScope& scope, const LayerConfig& config,
                             int64_t query_key_count, int64_t value_count) {
  const int64_t in_features = config.hidden_size, attention_size = config.get_attention_size(),
                out_features = (query_key_count + value_count) * attention_size;
  // nn.MultiheadAttention stores query, key and value in one matrix and initializes them together.
  if (config.style == LayerStyle::kTorch)
    return {scope, in_features, out_features,
            make_xavier_initializer(3 * attention_size, in_features), make_constant_initializer(0)};
  // T5 folds 1 / sqrt(head_size) into the initialization. Queries and keys each take its square
  // root.
  return {scope, in_features, out_features,
          [&](at::Tensor& weight, const at::Generator& generator) {
            weight.normal_(0, 1 / std::sqrt(in_features), generator);
            weight.narrow(0, 0, query_key_count * attention_size)
                .mul_(std::pow(config.head_size, -0.25));
          }};
}

Linear make_output_projection(const ParameterScope& scope, const LayerConfig& config) {
  const int64_t in_features = config.get_attention_size(), out_features = config.hidden_size;
  if (config.style == LayerStyle::kTorch)
    return {scope, in_features, out_features, make_xavier_initializer(out_features, in_features),
            make_constant_initializer(0)};
  return {scope, in_features, out_features, make_normal_initializer(1 / std::sqrt(in_features))};
}

}  // namespace

MultiHeadAttention::MultiHeadAttention(const ParameterScope& scope, const LayerConfig& config)
    : head_count_(config.head_count),
      scale_(config.style == LayerStyle::kT5 ? 1
                                             : 1 / std::sqrt(static_cast<float>(config.head_size))),
      output_(make_output_projection(scope / "output", config)) {}

at::Tensor MultiHeadAttention::forward(const at::Tensor& query, const at::Tensor& key_value,
                                       const std::optional<at::Tensor>& bias,
                                       const kernels::AttentionLayout& layout,
                                       kernels::ForwardContext& context) const {
  const auto parts = key_value.split(query.size(1), 1);
  return output_.forward(
      kernels::attention({query, parts[0], parts[1], bias, head_count_, scale_}, layout, context),
      context);
}

SelfAttention::SelfAttention(const ParameterScope& scope, const LayerConfig& config)
    : query_key_value_(make_input_projection(scope / "query_key_value", config, 2, 1)),
      attention_(scope, config) {}

at::Tensor SelfAttention::forward(const at::Tensor& hidden, const std::optional<at::Tensor>& bias,
                                  const kernels::AttentionLayout& layout, KvCache* cache,
                                  kernels::ForwardContext& context) const {
  const auto projected = query_key_value_.forward(hidden, context);
  const int64_t attention_size = projected.size(1) / 3;
  const auto parts = projected.split_with_sizes({attention_size, 2 * attention_size}, 1);
  if (cache) kernels::scatter_rows(cache->key_values, cache->write_indices, parts[1], context);
  return attention_.forward(parts[0], cache ? cache->key_values : parts[1], bias, layout, context);
}

CrossAttention::CrossAttention(const ParameterScope& scope, const LayerConfig& config)
    : query_(make_input_projection(scope / "query", config, 1, 0)),
      key_value_(make_input_projection(scope / "key_value", config, 1, 1)),
      attention_(scope, config) {}

}  // namespace buntai::layers
