#pragma once
#include "kernels/ops/attention.h"

namespace buntai::kernels {

// The sizes of a layout, rounded up to buckets so that shapes recur.
struct PaddedSizes {
  int64_t span_count, query_length, key_length;
};

PaddedSizes get_padded_sizes(const AttentionLayout& layout);

// Serializes the spans for PaddedLayout. The query tensor is padded to `row_count` rows.
std::vector<int32_t> serialize_layout(const AttentionLayout& layout, PaddedSizes sizes,
                                      int64_t row_count);

// The gather indices and mask for at::scaled_dot_product_attention, shared by all layers of a
// stack. A sequence is padded by repeating its last row, and the batch by repeating its last span.
struct PaddedLayout {
  // Runs entirely on the device of `serialized_layout`, without synchronization. `bias` is as in
  // AttentionInput.
  PaddedLayout(const at::Tensor& serialized_layout, PaddedSizes sizes, bool is_causal,
               const std::optional<at::Tensor>& bias);

  at::Tensor query_rows;  // [span_count * query_length]
  at::Tensor key_rows;    // [span_count * key_length]
  // [span_count, head_count or 1, query_length, key_length], with -inf for masked keys.
  at::Tensor bias;
  // [row_count]: the index of each query among the padded queries.
  at::Tensor output_rows;
};

}  // namespace buntai::kernels
