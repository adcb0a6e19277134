#pragma once
#include <algorithm>

#include "kernels/cpu/simd/int8_dot.h"

namespace buntai::kernels::simd::CPU_CAPABILITY {

// Up to kBlockDepth values, zero-padded to a multiple of kInt8StepDepth.
class ZeroPaddedRow {
 public:
  ZeroPaddedRow(const float* values, int64_t size)
      : step_count_((size + kInt8StepDepth - 1) / kInt8StepDepth), data_(values) {
    if (size == step_count_ * kInt8StepDepth) return;
    for (int64_t i = 0; i < step_count_ * kInt8StepDepth; ++i)
      padded_copy_[i] = i < size ? values[i] : 0;
    data_ = padded_copy_;
  }
  ZeroPaddedRow(const ZeroPaddedRow&) = delete;

  int64_t get_step_count() const { return step_count_; }
  const float* operator[](int64_t step) const { return data_ + step * kInt8StepDepth; }

 private:
  int64_t step_count_;
  const float* data_;
  float padded_copy_[kBlockDepth];
};

// quantized[i] = round(values[i] / scale) + offset, for one step.
inline void quantize_step(const float* __restrict values, float scale, int32_t offset,
                          int8_t* __restrict quantized) {
  // Adding 1.5 * 2^23 leaves the nearest integer in the low bits of the mantissa.
  const float rounding_constant = 0x1.8p23f + offset,
              inverse_scale = scale > 0x1p-120f ? 1 / scale : 0;
#pragma GCC unroll 1
  for (int64_t i = 0; i < kInt8StepDepth; ++i)
    quantized[i] = static_cast<int8_t>(
        __builtin_bit_cast(int32_t, values[i] * inverse_scale + rounding_constant));
}

// Weights have one scale per column of a block. Activations have one per step, because T5's
// activation outliers would leave too few bits for the rest of a row.
struct Int8Format : InterleavedLayout<int8_t, 4, kInt8StepDepth, kTileColumns * sizeof(float)> {
  struct QuantizedStep {
    int8_t quantized_activations[kInt8StepDepth];
    int32_t offset_correction;
    float scale;
  };
  static constexpr int64_t kLeftStepBytes = sizeof(QuantizedStep);

  static void pack(StridedMatrix source, int64_t depth, int64_t column_count, char* block) {
    if (column_count < kTileColumns) std::memset(block, 0, get_block_bytes(depth));
    for (int64_t column = 0; column < column_count; ++column) {
      const ZeroPaddedRow values(source.data + column * source.column_stride, depth);
      float scale = 0;
      for (int64_t step = 0; step < values.get_step_count(); ++step)
        scale = std::max(scale, compute_min_scale(values[step], false));
      int8_t quantized[kBlockDepth];
      for (int64_t step = 0; step < values.get_step_count(); ++step)
        quantize_step(values[step], scale, kWeightOffset, quantized + step * kInt8StepDepth);
      // 0 * dot propagates a non-finite weight to the sums as NaN, as float32 would.
      reinterpret_cast<float*>(block)[column] = scale + 0 * dot(values[0], values[0], depth);
      store_column(quantized, depth, column, block);
    }
  }

  static void unpack(const char* block, int64_t depth, int64_t column, float* out) {
    const float scale = reinterpret_cast<const float*>(block)[column];
    for (int64_t k = 0; k < depth; ++k)
      out[k] = scale * static_cast<int8_t>(load_element(block, k, column) - kWeightOffset);
  }

  static void pack_left(StridedMatrix left, int64_t row_count, int64_t depth, char* packed_left) {
    for (int64_t row = 0; row < row_count; ++row) {
      auto* steps = reinterpret_cast<QuantizedStep*>(packed_left + row * kRowBytes);
      const ZeroPaddedRow values(left.data + row * left.row_stride, depth);
      // Separate loops, so that consecutive operations have no data dependency.
      for (int64_t i = 0; i < values.get_step_count(); ++i)
        steps[i].scale = compute_min_scale(values[i], true);
      for (int64_t i = 0; i < values.get_step_count(); ++i)
        quantize_step(values[i], steps[i].scale, 0, steps[i].quantized_activations);
      for (int64_t i = 0; i < values.get_step_count(); ++i)
        steps[i].offset_correction = compute_offset_correction(steps[i].quantized_activations);
    }
  }

  template <int RowCount>
  [[gnu::always_inline]] static void accumulate_step(const char* left, const char* right, Vec* sums,
                                                     auto& prefetch) {
    auto get_step = [=](int i) {
      return reinterpret_cast<const QuantizedStep*>(left + i / kTileVectors * kRowBytes);
    };
    Accumulator accumulators[RowCount * kTileVectors];
#pragma GCC unroll 24
    for (int i = 0; i < RowCount * kTileVectors; ++i)
      accumulators[i] = Accumulator(IntVector{} + get_step(i)->offset_correction);
#pragma GCC unroll 2
    for (int64_t k = 0; k != kInt8StepDepth; k += kGroupSize, right += kGroupBytes) {
      prefetch(kGroupBytes);
      IntVector weights[kTileVectors];
#pragma GCC unroll 4
      for (int v = 0; v < kTileVectors; ++v)
        weights[v] = load_unaligned<IntVector>(right + v * sizeof(IntVector));
#pragma GCC unroll 24
      for (int i = 0; i < RowCount * kTileVectors; ++i) {
        const IntVector quantized_activations =
            IntVector{} + load_unaligned<int32_t>(get_step(i)->quantized_activations + k);
        accumulators[i] =
            accumulate_dot(accumulators[i], weights[i % kTileVectors], quantized_activations);
      }
    }
#pragma GCC unroll 24
    for (int i = 0; i < RowCount * kTileVectors; ++i) {
      const Vec sum =
          convert_to_vec(__builtin_convertvector(widen_to_int32(accumulators[i]), FloatVector));
      sums[i] = at::vec::fmadd(sum, Vec(get_step(i)->scale), sums[i]);
    }
  }
};

}  // namespace buntai::kernels::simd::CPU_CAPABILITY
