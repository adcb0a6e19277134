#pragma once
#include <ATen/cpu/vec/functional.h>
#include <ATen/cpu/vec/vec.h>

#include "kernels/cpu/simd/simd.h"

namespace buntai::kernels::simd::CPU_CAPABILITY {

using Vec = at::vec::Vectorized<float>;
constexpr int64_t kLaneCount = Vec::size();

// Calls `visit(index, count)` for each SIMD vector of a row. `count` is kLaneCount except in the
// last call.
inline void for_each_vector(int64_t size, auto visit) {
  int64_t index = 0;
  for (; index + kLaneCount <= size; index += kLaneCount) visit(index, kLaneCount);
  if (index < size) visit(index, size - index);
}

// Loads `count` floats and sets the remaining lanes to `fill_value`.
inline Vec load_partial(const float* data, int64_t count, float fill_value) {
  return count == kLaneCount ? Vec::loadu(data)
                             : Vec::set(Vec(fill_value), Vec::loadu(data, count), count);
}

inline float reduce_sum(Vec vector) {
  return at::vec::vec_reduce_all<float>([](Vec& a, Vec& b) { return a + b; }, vector);
}

inline float reduce_max(Vec vector) {
  return at::vec::vec_reduce_all<float>([](Vec& a, Vec& b) { return at::vec::clamp_min(a, b); },
                                        vector);
}

inline float dot(const float* left, const float* right, int64_t size) {
  Vec sum(0.f);
  for_each_vector(size, [&](int64_t i, int64_t count) {
    sum = at::vec::fmadd(load_partial(left + i, count, 0), load_partial(right + i, count, 0), sum);
  });
  return reduce_sum(sum);
}

inline float find_max(const float* row, int64_t size) {
  Vec maximum(row[0]);
  for_each_vector(size, [&](int64_t i, int64_t count) {
    maximum = at::vec::clamp_min(maximum, load_partial(row + i, count, row[0]));
  });
  return reduce_max(maximum);
}

// Returns sum(exp(row - shift)). Also stores the terms in `out`, unless it is null.
inline float compute_exp_sum(const float* row, int64_t size, float shift, float* out) {
  Vec sum(0.f);
  for_each_vector(size, [&](int64_t i, int64_t count) {
    const Vec terms = (Vec::loadu(row + i, count) - Vec(shift)).exp_u20();
    if (out != nullptr) terms.store(out + i, count);
    sum += Vec::set(Vec(0.f), terms, count);
  });
  return reduce_sum(sum);
}

inline void scale_row(float* row, int64_t size, float factor) {
  for_each_vector(size, [&](int64_t i, int64_t count) {
    (Vec::loadu(row + i, count) * Vec(factor)).store(row + i, count);
  });
}

}  // namespace buntai::kernels::simd::CPU_CAPABILITY
