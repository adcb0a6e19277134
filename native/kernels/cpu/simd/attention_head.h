#pragma once
#include <algorithm>

#include "kernels/cpu/simd/dropout.h"
#include "kernels/cpu/simd/matmul.h"

namespace buntai::kernels::simd::CPU_CAPABILITY {

// out[row_count] = matrix[row_count, head_size] x vector[head_size]. Processes kRows rows at once
// to hide the FMA latency.
inline void multiply_matrix_vector(const float* vector, StridedMatrix matrix, int64_t row_count,
                                   int64_t head_size, float* out) {
  constexpr int kRows = 4;
  for (int64_t first_row = 0; first_row < row_count; first_row += kRows) {
    Vec sums[kRows] = {0.f, 0.f, 0.f, 0.f};
    auto clamp_row = [=](int index) { return std::min(first_row + index, row_count - 1); };
    for_each_vector(head_size, [&](int64_t i, int64_t count) {
      const Vec values = load_partial(vector + i, count, 0);
#pragma GCC unroll 4
      for (int r = 0; r < kRows; ++r)
        sums[r] = at::vec::fmadd(
            values, load_partial(matrix.data + clamp_row(r) * matrix.row_stride + i, count, 0),
            sums[r]);
    });
#pragma GCC unroll 4
    for (int r = 0; r < kRows; ++r) out[clamp_row(r)] = reduce_sum(sums[r]);
  }
}

// out[query_count, key_count] = left[query_count, head_size] x right[key_count, head_size]^T.
// scratch: [head_size, key_count].
inline void multiply_transposed(const AttentionHead& head, StridedMatrix left, StridedMatrix right,
                                float* out, float* scratch) {
  if (head.is_incremental) {
    // An incremental step has too few queries to amortize a transpose.
    for (int64_t query = 0; query < head.query_count; ++query) {
      multiply_matrix_vector(left.data + query * left.row_stride, right, head.key_count,
                             head.head_size, out + query * head.key_count);
    }
    return;
  }
  copy_matrix({right.data, 1, right.row_stride}, head.head_size, head.key_count, scratch,
              head.key_count);
  multiply({head.query_count, head.key_count, head.head_size, left, scratch, head.key_count, out,
            head.key_count});
}

inline int64_t get_query_position(const AttentionHead& head, int64_t query) {
  return head.key_count - head.query_count + query;
}

inline int64_t get_bias_index(const AttentionHead& head, int64_t query, int64_t key) {
  return std::clamp(key - get_query_position(head, query), -head.max_distance, head.max_distance) +
         head.max_distance;
}

// weights: [query_count, key_count], the softmax of the attention scores.
inline void compute_attention_weights(const AttentionHead& head, float* weights, float* scratch) {
  multiply_transposed(head, head.query, head.key, weights, scratch);
  scale_row(weights, head.query_count * head.key_count, head.scale);
  for (int64_t query = 0; query < head.query_count; ++query) {
    float* row = weights + query * head.key_count;
    const int64_t visible_key_count =
        head.is_causal ? get_query_position(head, query) + 1 : head.key_count;
    if (head.bias != nullptr) {
      for (int64_t key = 0; key < visible_key_count; ++key)
        row[key] += head.bias[get_bias_index(head, query, key)];
    }
    scale_row(row, visible_key_count,
              1 / compute_exp_sum(row, visible_key_count, find_max(row, visible_key_count), row));
    for (int64_t key = visible_key_count; key < head.key_count; ++key) row[key] = 0;
  }
}

inline void compute_attention(const AttentionHead& head, float* out, int64_t out_stride,
                              float* scratch) {
  const int64_t score_count = head.query_count * head.key_count;
  float* weights = scratch;
  compute_attention_weights(head, weights, scratch + score_count);
  if (head.dropout.rate > 0) dropout(head.dropout, weights, nullptr, weights, 0, score_count);
  multiply({head.query_count,
            head.head_size,
            head.key_count,
            {weights, head.key_count},
            head.value.data,
            head.value.row_stride,
            out,
            out_stride});
}

// Recomputes the attention weights, which is cheaper than saving them.
inline void compute_attention_backward(const AttentionHead& head,
                                       const AttentionHeadGradients& gradients, float* scratch) {
  const int64_t score_count = head.query_count * head.key_count;
  float* weights = scratch;
  float* dropped_weights = scratch + score_count;
  // Holds the gradient of the weights first, then that of the scores.
  float* grad_scores = scratch + 2 * score_count;
  compute_attention_weights(head, weights, scratch + 3 * score_count);
  dropout(head.dropout, weights, nullptr, dropped_weights, 0, score_count);
  multiply({head.key_count,
            head.head_size,
            head.query_count,
            {dropped_weights, 1, head.key_count},
            gradients.out.data,
            gradients.out.row_stride,
            gradients.value,
            gradients.stride});

  multiply_transposed(head, gradients.out, head.value, grad_scores, scratch + 3 * score_count);
  dropout(head.dropout, grad_scores, nullptr, grad_scores, 0, score_count);
  for (int64_t query = 0; query < head.query_count; ++query) {
    const float* weight_row = weights + query * head.key_count;
    float* grad_row = grad_scores + query * head.key_count;
    const Vec mean(dot(weight_row, grad_row, head.key_count));
    for_each_vector(head.key_count, [&](int64_t i, int64_t count) {
      (Vec::loadu(weight_row + i, count) * (Vec::loadu(grad_row + i, count) - mean))
          .store(grad_row + i, count);
    });
    if (head.bias == nullptr) continue;
    for (int64_t key = 0; key < head.key_count; ++key) {
      gradients.bias[get_bias_index(head, query, key)] += grad_row[key];
    }
  }
  scale_row(grad_scores, score_count, head.scale);
  multiply({head.query_count,
            head.head_size,
            head.key_count,
            {grad_scores, head.key_count},
            head.key.data,
            head.key.row_stride,
            gradients.query,
            gradients.stride});
  multiply({head.key_count,
            head.head_size,
            head.query_count,
            {grad_scores, 1, head.key_count},
            head.query.data,
            head.query.row_stride,
            gradients.key,
            gradients.stride});
}

}  // namespace buntai::kernels::simd::CPU_CAPABILITY
