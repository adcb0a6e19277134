#pragma once
#include <cstring>

#include "kernels/cpu/simd/matmul.h"

// The memory layout of a block for each precision. `GroupSize` consecutive values of a column are
// contiguous. A format's accumulate_step advances one step along the depth for all columns and
// `RowCount` packed rows, and passes the number of block bytes consumed to `prefetch`.
namespace buntai::kernels::simd::CPU_CAPABILITY {

using FloatVector [[gnu::vector_size(kLaneCount * sizeof(float))]] = float;
using IntVector [[gnu::vector_size(kLaneCount * sizeof(int32_t))]] = int32_t;

constexpr int64_t kTileColumns = kTileVectors * kLaneCount;

template <class T>
T load_unaligned(const void* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

inline Vec convert_to_vec(FloatVector values) { return Vec::loadu(&values); }

template <class Element, int GroupSize, int StepDepth = GroupSize, int64_t HeaderBytes = 0>
struct InterleavedLayout {
  static constexpr int64_t kGroupSize = GroupSize, kHeaderBytes = HeaderBytes;
  static constexpr int64_t kGroupBytes = GroupSize * kTileColumns * sizeof(Element);
  static constexpr int64_t kStepBytes = StepDepth / GroupSize * kGroupBytes;

  static int64_t get_step_count(int64_t depth) { return (depth + StepDepth - 1) / StepDepth; }
  static int64_t get_block_bytes(int64_t depth) {
    return HeaderBytes + get_step_count(depth) * kStepBytes;
  }

  // `values` must be zero-padded to a multiple of StepDepth.
  static void store_column(const Element* values, int64_t depth, int64_t column, char* block) {
    char* destination = block + HeaderBytes + column * GroupSize * sizeof(Element);
    for (int64_t k = 0; k < get_step_count(depth) * StepDepth;
         k += GroupSize, destination += kGroupBytes)
      std::memcpy(destination, values + k, GroupSize * sizeof(Element));
  }
  static Element load_element(const char* block, int64_t k, int64_t column) {
    return load_unaligned<Element>(block + HeaderBytes + k / GroupSize * kGroupBytes +
                                   (column * GroupSize + k % GroupSize) * sizeof(Element));
  }
};

// Accumulates the products of one depth index. `load_weights(v)` returns column vector v.
template <int RowCount>
[[gnu::always_inline]] inline void accumulate_floats(const char* left, auto load_weights,
                                                     Vec* sums) {
  Vec vectors[kTileVectors];
#pragma GCC unroll 4
  for (int v = 0; v < kTileVectors; ++v) vectors[v] = load_weights(v);
#pragma GCC unroll 24
  for (int i = 0; i < RowCount * kTileVectors; ++i) {
    const Vec value(load_unaligned<float>(left + i / kTileVectors * kRowBytes));
    sums[i] = at::vec::fmadd(value, vectors[i % kTileVectors], sums[i]);
  }
}

struct Fp32Format : InterleavedLayout<float, 1> {
  static constexpr int64_t kLeftStepBytes = sizeof(float);

  static void pack(StridedMatrix source, int64_t depth, int64_t column_count, char* block) {
    if (column_count < kTileColumns) std::memset(block, 0, get_block_bytes(depth));
    copy_matrix(source, depth, column_count, reinterpret_cast<float*>(block), kTileColumns);
  }
  static void unpack(const char* block, int64_t depth, int64_t column, float* out) {
    for (int64_t k = 0; k < depth; ++k) out[k] = load_element(block, k, column);
  }
  static void pack_left(StridedMatrix left, int64_t row_count, int64_t depth, char* packed_left) {
    copy_matrix(left, row_count, depth, reinterpret_cast<float*>(packed_left),
                kRowBytes / sizeof(float));
  }
  template <int RowCount>
  [[gnu::always_inline]] static void accumulate_step(const char* left, const char* right, Vec* sums,
                                                     auto& prefetch) {
    prefetch(kStepBytes);
    accumulate_floats<RowCount>(
        left, [=](int v) { return Vec::loadu(right + v * sizeof(FloatVector)); }, sums);
  }
};

// Weight-only bfloat16. Weights are widened to float32 in registers, which needs no bfloat16
// instructions.
struct Bf16Format : InterleavedLayout<c10::BFloat16, 2> {
  static constexpr int64_t kLeftStepBytes = 2 * sizeof(float);

  static void pack(StridedMatrix source, int64_t depth, int64_t column_count, char* block) {
    for (int64_t column = 0; column < kTileColumns; ++column) {
      c10::BFloat16 values[kBlockDepth] = {};
      for (int64_t k = 0; column < column_count && k < depth; ++k)
        values[k] = source.data[column * source.column_stride + k];
      store_column(values, depth, column, block);
    }
  }
  static void unpack(const char* block, int64_t depth, int64_t column, float* out) {
    for (int64_t k = 0; k < depth; ++k) out[k] = load_element(block, k, column);
  }
  static void pack_left(StridedMatrix left, int64_t row_count, int64_t depth, char* packed_left) {
    Fp32Format::pack_left(left, row_count, depth, packed_left);
    for (int64_t row = 0; row < row_count; ++row)
      reinterpret_cast<float*>(packed_left + row * kRowBytes)[depth] = 0;
  }
  template <int RowCount>
  [[gnu::always_inline]] static void accumulate_step(const char* left, const char* right, Vec* sums,
                                                     auto& prefetch) {
    prefetch(kStepBytes);
    // The load for k = 1 reads two bytes past the block, which saves a register for a mask.
#pragma GCC unroll 2
    for (int k = 0; k < kGroupSize; ++k) {
      auto load_as_float32 = [=](int v) {
        return convert_to_vec(FloatVector(
            load_unaligned<IntVector>(right + v * sizeof(IntVector) + k * sizeof(int16_t)) << 16));
      };
      accumulate_floats<RowCount>(left + k * sizeof(float), load_as_float32, sums);
    }
  }
};

}  // namespace buntai::kernels::simd::CPU_CAPABILITY
