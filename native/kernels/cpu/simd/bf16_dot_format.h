#pragma once
#include <algorithm>

#include "kernels/cpu/simd/float_formats.h"

// Both operands in bfloat16, with float32 accumulation: the AVX512-BF16 dot product consumes two
// depth indices per instruction. Such a pair occupies 32 bits and is copied as one float. A line is
// a row of the left operand or a column of the right one.
namespace buntai::kernels::simd::CPU_CAPABILITY {

// source: [line_count, depth], with stride 1 along the depth. destination: [line_count, pairs].
inline void pack_pairs_depth_contiguous(StridedMatrix source, int64_t line_count, int64_t depth,
                                        float* destination, int64_t destination_stride) {
  for (int64_t line = 0; line < line_count; ++line) {
    const float* values = source.get_submatrix(line, 0).data;
    for_each_vector((depth + 1) / 2, [&](int64_t pair, int64_t count) {
      auto load_half = [&](int64_t k) {
        return Vec::loadu(values + k, std::clamp<int64_t>(depth - k, 0, kLaneCount));
      };
      const auto pairs = _mm512_cvtne2ps_pbh(load_half(2 * pair + kLaneCount), load_half(2 * pair));
      Vec(__m512(pairs)).store(destination + line * destination_stride + pair, count);
    });
  }
}

// source: [depth, line_count], with stride 1 along the lines. destination: [pairs, line_count].
inline void pack_pairs_depth_strided(StridedMatrix source, int64_t depth, int64_t line_count,
                                     float* destination, int64_t destination_stride) {
  const IntVector lanes{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const auto permutation = __m512i(lanes | (lanes + int32_t{kLaneCount}) << 16);
  for (int64_t k = 0; k < depth; k += 2) {
    for_each_vector(line_count, [&](int64_t line, int64_t count) {
      const Vec first = Vec::loadu(source.get_submatrix(k, line).data, count);
      const Vec second =
          k + 1 < depth ? Vec::loadu(source.get_submatrix(k + 1, line).data, count) : Vec(0.f);
      const auto halves = __m512i(_mm512_cvtne2ps_pbh(second, first));
      Vec(__m512(_mm512_permutexvar_epi16(permutation, halves)))
          .store(destination + k / 2 * destination_stride + line, count);
    });
  }
}

struct Bf16DotFormat : Bf16Format {
  static constexpr int64_t kLeftStepBytes = sizeof(float), kMaxPairs = kBlockDepth / 2;

  static void pack(StridedMatrix source, int64_t depth, int64_t column_count, char* block) {
    if (column_count < kTileColumns) std::memset(block, 0, get_block_bytes(depth));
    auto* destination = reinterpret_cast<float*>(block);
    if (source.column_stride == 1)
      return pack_pairs_depth_strided(source, depth, column_count, destination, kTileColumns);
    for_each_vector(column_count, [&](int64_t column, int64_t count) {
      alignas(64) float pairs[kLaneCount * kMaxPairs];
      pack_pairs_depth_contiguous({source.get_submatrix(0, column).data, source.column_stride},
                                  count, depth, pairs, kMaxPairs);
      copy_matrix({pairs, 1, kMaxPairs}, get_step_count(depth), count, destination + column,
                  kTileColumns);
    });
  }

  static void pack_left(StridedMatrix left, int64_t row_count, int64_t depth, char* packed_left) {
    constexpr int64_t kStride = kRowBytes / sizeof(float);
    auto* destination = reinterpret_cast<float*>(packed_left);
    if (left.column_stride == 1)
      return pack_pairs_depth_contiguous(left, row_count, depth, destination, kStride);
    for_each_vector(row_count, [&](int64_t row, int64_t count) {
      alignas(64) float pairs[kMaxPairs * kLaneCount];
      pack_pairs_depth_strided({left.get_submatrix(row, 0).data, left.column_stride}, depth, count,
                               pairs, kLaneCount);
      copy_matrix({pairs, 1, kLaneCount}, count, get_step_count(depth), destination + row * kStride,
                  kStride);
    });
  }

  template <int RowCount>
  [[gnu::always_inline]] static void accumulate_step(const char* left, const char* right, Vec* sums,
                                                     auto& prefetch) {
    prefetch(kStepBytes);
    IntVector weights[kTileVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kTileVectors; ++v)
      weights[v] = load_unaligned<IntVector>(right + v * sizeof(IntVector));
#pragma GCC unroll 24
    for (int i = 0; i < RowCount * kTileVectors; ++i) {
      const IntVector pair =
          IntVector{} + load_unaligned<int32_t>(left + i / kTileVectors * kRowBytes);
      sums[i] = _mm512_dpbf16_ps(sums[i], __m512bh(pair), __m512bh(weights[i % kTileVectors]));
    }
  }
};

}  // namespace buntai::kernels::simd::CPU_CAPABILITY
