#pragma once
#include <algorithm>

#include "kernels/cpu/simd/vector_ops.h"

// Kernels that process the row of one token.
namespace buntai::kernels::simd::CPU_CAPABILITY {

// Logits are scanned in blocks, most of which contain no top-k candidate and are skipped.
constexpr int64_t kLogitBlockSize = 256;

inline void select_top_logits(const float* logits, int64_t vocabulary_size, ScoredToken* top_tokens,
                              int64_t k) {
  for (int64_t rank = 0; rank < k; ++rank) top_tokens[rank] = {0, -__builtin_inff()};
  for (int64_t begin = 0; begin < vocabulary_size; begin += kLogitBlockSize) {
    const int64_t end = std::min(vocabulary_size, begin + kLogitBlockSize);
    if (find_max(logits + begin, end - begin) <= top_tokens[k - 1].log_probability) continue;
    for (int64_t id = begin; id < end; ++id) {
      int64_t rank = k;
      for (; rank > 0 && logits[id] > top_tokens[rank - 1].log_probability; --rank) {
        if (rank < k) top_tokens[rank] = top_tokens[rank - 1];
      }
      if (rank < k) top_tokens[rank] = {static_cast<int32_t>(id), logits[id]};
    }
  }
}

inline void select_top_k(const float* logits, int64_t vocabulary_size, ScoredToken* top_tokens,
                         int64_t k) {
  select_top_logits(logits, vocabulary_size, top_tokens, k);
  const float maximum = top_tokens[0].log_probability;
  const float log_sum_exp =
      __builtin_logf(compute_exp_sum(logits, vocabulary_size, maximum, nullptr));
  for (int64_t rank = 0; rank < k; ++rank) {
    top_tokens[rank].log_probability = top_tokens[rank].log_probability - maximum - log_sum_exp;
  }
}

inline int64_t find_next_candidate(const LogitEstimates& estimates, int64_t id,
                                   int64_t vocabulary_size) {
  const auto [logits, error_bounds, input_norm, top_k_threshold, estimate_threshold] = estimates;
  auto is_candidate = [=](int64_t i) {
    return (logits[i] + error_bounds[i] * input_norm > top_k_threshold) |
           (logits[i] > estimate_threshold);
  };
  constexpr int64_t kBlockSize = 32;
  for (; id + kBlockSize <= vocabulary_size; id += kBlockSize) {
    int has_candidate = 0;
#pragma GCC unroll 1
    for (int64_t i = 0; i < kBlockSize; ++i) has_candidate |= is_candidate(id + i);
    if (has_candidate) break;
  }
  while (id < vocabulary_size && !is_candidate(id)) ++id;
  return id;
}

inline float cross_entropy(const float* logits, int64_t vocabulary_size, SmoothedLabel label,
                           float* log_sum_exp) {
  const float maximum = find_max(logits, vocabulary_size);
  *log_sum_exp =
      maximum + __builtin_logf(compute_exp_sum(logits, vocabulary_size, maximum, nullptr));
  // Without label smoothing, other logits may be -inf and must not be summed.
  if (label.label_smoothing == 0) return *log_sum_exp - logits[label.id];
  Vec sum(0.f);
  for_each_vector(vocabulary_size,
                  [&](int64_t i, int64_t count) { sum += load_partial(logits + i, count, 0); });
  return *log_sum_exp - (1 - label.label_smoothing) * logits[label.id] -
         label.label_smoothing * reduce_sum(sum) / vocabulary_size;
}

inline void cross_entropy_backward(const float* logits, int64_t vocabulary_size,
                                   SmoothedLabel label, float log_sum_exp, float grad_scale,
                                   float* grad_logits) {
  for_each_vector(vocabulary_size, [&](int64_t i, int64_t count) {
    const Vec probability = (Vec::loadu(logits + i, count) - Vec(log_sum_exp)).exp_u20();
    ((probability - Vec(label.label_smoothing / vocabulary_size)) * Vec(grad_scale))
        .store(grad_logits + i, count);
  });
  grad_logits[label.id] -= (1 - label.label_smoothing) * grad_scale;
}

inline float compute_inverse_rms(const float* row, int64_t row_size, float epsilon) {
  return 1 / __builtin_sqrtf(dot(row, row, row_size) / row_size + epsilon);
}

inline void rms_norm(const float* input, const float* weight, float epsilon, int64_t row_size,
                     float* out) {
  const Vec inverse_rms(compute_inverse_rms(input, row_size, epsilon));
  for_each_vector(row_size, [&](int64_t i, int64_t count) {
    (Vec::loadu(input + i, count) * inverse_rms * Vec::loadu(weight + i, count))
        .store(out + i, count);
  });
}

inline void rms_norm_backward(const float* input, const float* weight, float epsilon,
                              int64_t row_size, const float* grad_output, float* grad_input,
                              float* grad_weight) {
  const float inverse_rms = compute_inverse_rms(input, row_size, epsilon);
  for_each_vector(row_size, [&](int64_t i, int64_t count) {
    const Vec scaled = Vec::loadu(grad_output + i, count) * Vec(inverse_rms);
    (scaled * Vec::loadu(weight + i, count)).store(grad_input + i, count);
    at::vec::fmadd(scaled, Vec::loadu(input + i, count), Vec::loadu(grad_weight + i, count))
        .store(grad_weight + i, count);
  });
  // The output is invariant to the input's scale, so remove the gradient's component along the
  // input.
  const Vec projection(dot(grad_input, input, row_size) * inverse_rms * inverse_rms / row_size);
  for_each_vector(row_size, [&](int64_t i, int64_t count) {
    (Vec::loadu(grad_input + i, count) - Vec::loadu(input + i, count) * projection)
        .store(grad_input + i, count);
  });
}

inline Vec compute_swish_sigmoid(SwishCoefficients coefficients, Vec x) {
  const Vec argument = x * at::vec::fmadd(x * x, Vec(coefficients.cubic), Vec(coefficients.linear));
  return Vec(1.f) / (Vec(1.f) + argument.neg().exp_u20());
}

inline void gated_activation(SwishCoefficients coefficients, const float* input, int64_t row_size,
                             float* out) {
  for_each_vector(row_size, [&](int64_t i, int64_t count) {
    const Vec x = Vec::loadu(input + i, count);
    (x * compute_swish_sigmoid(coefficients, x) * Vec::loadu(input + row_size + i, count))
        .store(out + i, count);
  });
}

inline void gated_activation_backward(SwishCoefficients coefficients, const float* input,
                                      int64_t row_size, const float* grad_output,
                                      float* grad_input) {
  for_each_vector(row_size, [&](int64_t i, int64_t count) {
    const Vec x = Vec::loadu(input + i, count), sigmoid = compute_swish_sigmoid(coefficients, x);
    const Vec scaled_gradient = Vec::loadu(grad_output + i, count) * sigmoid;
    const Vec argument_derivative =
        at::vec::fmadd(x * x, Vec(3 * coefficients.cubic), Vec(coefficients.linear));
    const Vec derivative_factor =
        at::vec::fmadd(x * (Vec(1.f) - sigmoid), argument_derivative, Vec(1.f));
    (scaled_gradient * derivative_factor * Vec::loadu(input + row_size + i, count))
        .store(grad_input + i, count);
    (scaled_gradient * x).store(grad_input + row_size + i, count);
  });
}

}  // namespace buntai::kernels::simd::CPU_CAPABILITY
