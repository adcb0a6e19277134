#pragma once
#include <vector>

#include "kernels/forward_context.h"

namespace buntai::kernels {

// A range along dimension 0 of a tensor.
struct RowRange {
  int32_t begin;
  int32_t count;
};

// The query rows of one sequence and the key rows that they attend to. In self-attention, the
// queries are the last positions of the keys.
struct AttentionSpan {
  RowRange queries;
  RowRange keys;
};

struct PaddedLayout;

// The sequence boundaries of an unpadded batch. The query ranges partition the query tensor in
// order. Key ranges overlap only during decoding, and need not cover the key tensor: removing a
// span removes its sequence from the batch.
struct AttentionLayout {
  std::vector<AttentionSpan> spans;
  bool is_causal = false;
  // Whether queries arrive incrementally. Results are then bit-identical for any number of queries
  // per call.
  bool is_incremental = false;
  // If ForwardContext::use_aten_ops, this replaces the members above and AttentionInput::bias.
  const PaddedLayout* padded = nullptr;
};

struct AttentionInput {
  at::Tensor query;  // [query tokens, head_count * head_size]
  at::Tensor key;    // [key tokens, head_count * head_size]
  at::Tensor value;  // The shape of `key`.
  // [head_count, 2 * max_distance + 1]: the relative position bias, indexed by the clamped distance
  // from the query to the key.
  std::optional<at::Tensor> bias;
  int64_t head_count;
  float scale;
};

// The implementations of `attention`. ragged_attention reads the unpadded sequences in place, on
// the CPU. padded_attention pads them for at::scaled_dot_product_attention, on any device.
at::Tensor ragged_attention(const AttentionInput& input, const AttentionLayout& layout,
                            ForwardContext& context);
at::Tensor padded_attention(const AttentionInput& input, const PaddedLayout& layout,
                            const ForwardContext& context);

// Scaled dot-product attention, with dropout on the attention weights. The result has the shape of
// `query`.
inline at::Tensor attention(const AttentionInput& input, const AttentionLayout& layout,
                            ForwardContext& context) {
  return context.use_aten_ops ? padded_attention(input, *layout.padded, context)
                              : ragged_attention(input, layout, context);
}

}  // namespace buntai::kernels
