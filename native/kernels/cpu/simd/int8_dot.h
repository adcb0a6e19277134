#pragma once
#include "kernels/cpu/simd/float_formats.h"

#if defined(__ARM_FEATURE_DOTPROD)
#include <arm_neon.h>
#endif

// Exact int8 dot products for each instruction set. A 32-bit lane holds four consecutive quantized
// weights of one column, or four quantized activations of one row. A step accumulates
// kInt8StepDepth products per lane.
//
// x86 requires one unsigned operand, so weights are stored with kWeightOffset added. A step's
// accumulator starts at compute_offset_correction, which cancels the offset. compute_min_scale
// returns the smallest valid quantization scale for the values of a step.
namespace buntai::kernels::simd::CPU_CAPABILITY {

#if (defined(CPU_CAPABILITY_AVX2) || defined(CPU_CAPABILITY_AVX512)) && !defined(__AVX512VNNI__)

// Without VNNI, maddubs adds pairs of byte products into saturating 16-bit sums, and widening them
// to 32 bits doubles the cost. So each 16-bit half of a lane accumulates its 16 products of a step
// before widening, and the quantization scales keep the sum exact:
// - Two adjacent activations sum to at most 128, so weights up to 255 cannot saturate.
// - The 16 weights and the 16 activations each have a norm of at most 181, and 181 * 181 < 2^15.
// The offset's contribution wraps around modulo 2^16 and cancels.
constexpr int64_t kInt8StepDepth = 32;
constexpr int32_t kWeightOffset = 128;
using Accumulator [[gnu::vector_size(sizeof(IntVector))]] = uint16_t;

#if defined(CPU_CAPABILITY_AVX512)
inline Accumulator accumulate_dot(Accumulator sums, IntVector weights, IntVector activations) {
  return sums + Accumulator(_mm512_maddubs_epi16(__m512i(weights), __m512i(activations)));
}
inline IntVector widen_to_int32(Accumulator sums) {
  return IntVector(_mm512_madd_epi16(__m512i(sums), _mm512_set1_epi16(1)));
}
#else
inline Accumulator accumulate_dot(Accumulator sums, IntVector weights, IntVector activations) {
  return sums + Accumulator(_mm256_maddubs_epi16(__m256i(weights), __m256i(activations)));
}
inline IntVector widen_to_int32(Accumulator sums) {
  return IntVector(_mm256_madd_epi16(__m256i(sums), _mm256_set1_epi16(1)));
}
#endif

inline int32_t compute_offset_correction(const int8_t* activations) {
  const auto pairs = _mm256_maddubs_epi16(
      _mm256_set1_epi8(1), _mm256_loadu_si256(reinterpret_cast<const __m256i*>(activations)));
  auto sum = _mm_add_epi16(_mm256_castsi256_si128(pairs), _mm256_extracti128_si256(pairs, 1));
  sum = _mm_add_epi16(sum, _mm_shuffle_epi32(sum, 0b01001110));
  sum = _mm_add_epi16(sum, _mm_shuffle_epi32(sum, 0b10110001));
  return _mm_cvtsi128_si32(_mm_mullo_epi16(sum, _mm_set1_epi16(-kWeightOffset)));
}

inline float compute_min_scale(const float* values, bool is_activation) {
  // Rounding may add 1 to a pair sum and 2 to a norm.
  constexpr float kMaxPairSum = 126.9, kMaxNorm = 178.9;
  auto add_adjacent = [](__m256 x) { return x + _mm256_permute_ps(x, 0b10110001); };
  auto compute_abs = [](__m256 x) { return _mm256_andnot_ps(_mm256_set1_ps(-0.f), x); };
  __m256 maximum{}, squares{};
  for (int64_t index = 0; index < kInt8StepDepth; index += 8) {
    const __m256 x = _mm256_loadu_ps(values + index);
    squares += x * x;
    maximum = _mm256_max_ps(maximum, compute_abs(x));
    if (is_activation) maximum = _mm256_max_ps(maximum, compute_abs(add_adjacent(x)));
  }
  squares = add_adjacent(squares + _mm256_permute2f128_ps(squares, squares, 1));
  auto scales = _mm_max_ps(_mm256_castps256_ps128(maximum), _mm256_extractf128_ps(maximum, 1)) *
                (1 / kMaxPairSum);
  scales = _mm_max_ps(scales, _mm_sqrt_ps(_mm256_castps256_ps128(squares)) * (1 / kMaxNorm));
  scales = _mm_max_ps(scales, _mm_permute_ps(scales, 0b01001110));
  return _mm_max_ps(scales, _mm_permute_ps(scales, 0b10110001))[0];
}

#else

constexpr int64_t kInt8StepDepth = 64;
using Accumulator = IntVector;

#if defined(__AVX512VNNI__)
constexpr int32_t kWeightOffset = 128;
inline IntVector accumulate_dot(IntVector sums, IntVector weights, IntVector activations) {
  return IntVector(_mm512_dpbusd_epi32(__m512i(sums), __m512i(weights), __m512i(activations)));
}
#elif defined(__ARM_FEATURE_DOTPROD)
constexpr int32_t kWeightOffset = 0;
inline IntVector accumulate_dot(IntVector sums, IntVector weights, IntVector activations) {
  return IntVector(vdotq_s32(int32x4_t(sums), int8x16_t(weights), int8x16_t(activations)));
}
#else
constexpr int32_t kWeightOffset = 0;
inline IntVector accumulate_dot(IntVector sums, IntVector weights, IntVector activations) {
#pragma GCC unroll 4
  for (int shift = 0; shift < 32; shift += 8)
    sums += (weights << shift >> 24) * (activations << shift >> 24);
  return sums;
}
#endif

inline IntVector widen_to_int32(IntVector sums) { return sums; }

inline int32_t compute_offset_correction(const int8_t* activations) {
  int32_t sum = 0;
  for (int64_t index = 0; index < kInt8StepDepth; ++index) sum += activations[index];
  return -kWeightOffset * sum;
}

inline float compute_min_scale(const float* values, bool) {
  Vec maximum(0.f);
  for (int64_t i = 0; i < kInt8StepDepth; i += kLaneCount)
    maximum = at::vec::clamp_min(maximum, Vec::loadu(values + i).abs());
  return reduce_max(maximum) / 127;
}

#endif

}  // namespace buntai::kernels::simd::CPU_CAPABILITY
