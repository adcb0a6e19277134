#pragma once
#include "kernels/cpu/simd/vector_ops.h"

namespace buntai::kernels::simd::CPU_CAPABILITY {

// A tile's accumulators, one row of `right` and one broadcast value fill the vector registers.
constexpr int kTileRows = 6;
#if defined(CPU_CAPABILITY_AVX512) || defined(__aarch64__)
constexpr int kTileVectors = 4;
#else
constexpr int kTileVectors = 2;
#endif

// Each element is accumulated sequentially along the depth for any tile size, so a row's result is
// independent of the other rows.
template <int RowCount, int VectorCount, bool IsPartial>
void multiply_tile(const MatmulArgs& args, int64_t row, int64_t column) {
  const int64_t last_lane_count = args.column_count - column - (VectorCount - 1) * kLaneCount;
  auto load_vector = [last_lane_count](const float* data, int v) {
    return IsPartial && v == VectorCount - 1 ? Vec::loadu(data + v * kLaneCount, last_lane_count)
                                             : Vec::loadu(data + v * kLaneCount);
  };
  Vec sums[RowCount * VectorCount];
#pragma GCC unroll 24
  for (int i = 0; i < RowCount * VectorCount; ++i) {
    const int64_t offset = (row + i / VectorCount) * args.addend_stride + column;
    sums[i] = args.addend ? load_vector(args.addend + offset, i % VectorCount) : Vec(0.f);
  }
  const auto [data, row_stride, column_stride] = args.left;
  const float* left = data + row * row_stride;
  const float* right = args.right + column;
  const int64_t right_stride = args.right_stride;
  for (int64_t k = args.depth; k > 0; --k, left += column_stride, right += right_stride) {
    Vec vectors[VectorCount];
#pragma GCC unroll 4
    for (int v = 0; v < VectorCount; ++v) vectors[v] = load_vector(right, v);
#pragma GCC unroll 24
    for (int i = 0; i < RowCount * VectorCount; ++i) {
      sums[i] = at::vec::fmadd(Vec(left[i / VectorCount * row_stride]), vectors[i % VectorCount],
                               sums[i]);
    }
  }
  float* const out = args.out + row * args.out_stride + column;
  const int64_t out_stride = args.out_stride;
#pragma GCC unroll 24
  for (int i = 0; i < RowCount * VectorCount; ++i) {
    const int v = i % VectorCount;
    sums[i].store(out + i / VectorCount * out_stride + v * kLaneCount,
                  IsPartial && v == VectorCount - 1 ? last_lane_count : kLaneCount);
  }
}

// Computes the rows from `row` on, with the largest tiles that fit.
template <int RowCount, int VectorCount, bool IsPartial>
void multiply_rows(const MatmulArgs& args, int64_t row, int64_t column) {
  for (; row + RowCount <= args.row_count; row += RowCount) {
    multiply_tile<RowCount, VectorCount, IsPartial>(args, row, column);
  }
  if constexpr (RowCount > 1)
    multiply_rows<RowCount / 2, VectorCount, IsPartial>(args, row, column);
}

// Computes the columns from `column` on, with the largest tiles that fit.
template <int VectorCount>
void multiply_columns(const MatmulArgs& args, int64_t column) {
  for (; column + VectorCount * kLaneCount <= args.column_count;
       column += VectorCount * kLaneCount) {
    multiply_rows<kTileRows, VectorCount, false>(args, 0, column);
  }
  if (args.column_count - column > (VectorCount - 1) * kLaneCount) {
    multiply_rows<kTileRows, VectorCount, true>(args, 0, column);
  } else if constexpr (VectorCount > 1) {
    multiply_columns<VectorCount - 1>(args, column);
  }
}

inline void multiply(const MatmulArgs& args) { multiply_columns<kTileVectors>(args, 0); }

inline void copy_matrix(StridedMatrix source, int64_t row_count, int64_t column_count,
                        float* destination, int64_t destination_stride) {
  if (source.column_stride == 1) {
    for (int64_t row = 0; row < row_count; ++row) {
      for_each_vector(column_count, [&](int64_t i, int64_t count) {
        Vec::loadu(source.data + row * source.row_stride + i, count)
            .store(destination + row * destination_stride + i, count);
      });
    }
    return;
  }
  for_each_vector(column_count, [&](int64_t column, int64_t block_columns) {
    for_each_vector(row_count, [&](int64_t row, int64_t block_rows) {
      const float* block = source.data + column * source.column_stride + row;
      float* block_destination = destination + row * destination_stride + column;
      if (block_rows == kLaneCount && block_columns == kLaneCount) {
        at::vec::transpose_mxn<float, kLaneCount, kLaneCount>(
            block, source.column_stride, block_destination, destination_stride);
      } else {
        at::vec::transpose_mxn<float>(block, source.column_stride, block_destination,
                                      destination_stride, block_columns, block_rows);
      }
    });
  });
}

}  // namespace buntai::kernels::simd::CPU_CAPABILITY
