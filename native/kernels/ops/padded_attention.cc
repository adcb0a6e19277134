#include "kernels/ops/padded_attention.h"

#include <bit>

#include "kernels/graph_cache.h"

namespace buntai::kernels {

PaddedSizes get_padded_sizes(const AttentionLayout& layout) {
  int32_t max_query_length = 0, max_key_length = 0;
  for (const auto& span : layout.spans) {
    max_query_length = std::max(max_query_length, span.queries.count);
    max_key_length = std::max(max_key_length, span.keys.count);
  }
  return {static_cast<int64_t>(std::bit_ceil(layout.spans.size())),
          round_up_to_bucket(max_query_length), round_up_to_bucket(max_key_length)};
}

// Format: [span_count, 4], the begin and count of each span's queries and keys, followed by
// [row_count], PaddedLayout::output_rows.
std::vector<int32_t> serialize_layout(const AttentionLayout& layout, PaddedSizes sizes,
                                      int64_t row_count) {
  std::vector<int32_t> serialized_layout;
  for (int64_t index = 0; index < sizes.span_count; ++index) {
    const auto& [queries, keys] = layout.spans[std::min(index, std::ssize(layout.spans) - 1)];
    serialized_layout.insert(serialized_layout.end(),
                             {queries.begin, queries.count, keys.begin, keys.count});
  }
  for (int64_t index = 0; index < std::ssize(layout.spans); ++index) {
    for (int32_t query = 0; query < layout.spans[index].queries.count; ++query)
      serialized_layout.push_back(index * sizes.query_length + query);
  }
  serialized_layout.resize(4 * sizes.span_count + row_count);
  return serialized_layout;
}

PaddedLayout::PaddedLayout(const at::Tensor& serialized_layout, PaddedSizes sizes, bool is_causal,
                           const std::optional<at::Tensor>& position_bias)
    : output_rows(serialized_layout.slice(0, 4 * sizes.span_count)) {
  // Each is [span_count, 1].
  const auto span_fields =
      serialized_layout.slice(0, 0, 4 * sizes.span_count).view({-1, 4}).split(1, 1);
  const auto &query_counts = span_fields[1], &key_counts = span_fields[3];
  const auto query_positions =
      at::minimum(at::arange(sizes.query_length, serialized_layout.options()), query_counts - 1);
  const auto key_positions = at::arange(sizes.key_length, serialized_layout.options());
  query_rows = (query_positions + span_fields[0]).flatten();
  key_rows = (at::minimum(key_positions, key_counts - 1) + span_fields[2]).flatten();

  // [span_count, query_length, key_length]
  const auto distances = key_positions - (query_positions + key_counts - query_counts).unsqueeze(2);
  const auto is_masked = is_causal ? distances > 0 : (key_positions >= key_counts).unsqueeze(1);
  if (position_bias) {
    const int64_t max_distance = position_bias->size(1) / 2;
    bias = core::gather_rows(position_bias->t(),
                             distances.clamp(-max_distance, max_distance) + max_distance)
               .permute({0, 3, 1, 2});
  } else {
    bias = at::zeros_like(distances, at::kFloat).unsqueeze(1);
  }
  bias = bias.masked_fill(is_masked.unsqueeze(1), -INFINITY).contiguous();
}

at::Tensor padded_attention(const AttentionInput& input, const PaddedLayout& layout,
                            const ForwardContext& context) {
  const int64_t span_count = layout.bias.size(0), attention_size = input.query.size(1);
  // [tokens, head_count * head_size] to [span_count, head_count, padded length, head_size]
  auto pad_sequences = [&](const at::Tensor& unpadded, const at::Tensor& row_indices) {
    return unpadded.index_select(0, row_indices)
        .view({span_count, -1, input.head_count, attention_size / input.head_count})
        .transpose(1, 2);
  };
  const auto padded = at::scaled_dot_product_attention(
      pad_sequences(input.query, layout.query_rows), pad_sequences(input.key, layout.key_rows),
      pad_sequences(input.value, layout.key_rows), layout.bias, context.dropout,
      /*is_causal=*/false, input.scale);
  return padded.transpose(1, 2).reshape({-1, attention_size}).index_select(0, layout.output_rows);
}

}  // namespace buntai::kernels
