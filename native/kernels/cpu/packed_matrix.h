#pragma once
#include "core/precision.h"
#include "core/torch.h"
#include "kernels/cpu/simd/simd.h"

namespace buntai::kernels {

// The right operand of a CPU GEMM, packed into blocks that the SIMD microkernels read sequentially.
// A panel is `tile_columns` columns; a block is up to kBlockDepth rows of a panel.
//
// Batches are unpadded, so almost every matmul has a new row count. oneDNN JIT-compiles a kernel
// per shape, which takes longer than the matmul, and MKL runs at half speed on AMD CPUs.
class PackedMatrix {
 public:
  // Allocates an uninitialized matrix, to be filled by pack_columns.
  PackedMatrix(int64_t depth, int64_t column_count, core::Precision precision);
  // matrix: [depth, column_count], row-major or column-major. `precision` must support training:
  // float32, or bfloat16 if KernelTable::has_bf16_dot.
  explicit PackedMatrix(const at::Tensor& matrix,
                        core::Precision precision = core::Precision::kFp32);

  int64_t depth() const { return depth_; }
  int64_t column_count() const { return column_count_; }

  // submatrix: [depth, any], column-major. `first_column` is a multiple of `tile_columns`, and so
  // is the column count of every submatrix but the last.
  void pack_columns(int64_t first_column, const at::Tensor& submatrix);
  // Returns the columns at `indices`, transposed and in float32: [indices.size(), depth].
  at::Tensor unpack_columns(std::span<const int32_t> indices) const;

  // left: [rows, depth], row-major; in training, also column-major.
  // addend: [column_count], [rows, column_count] or undefined.
  // Returns addend + left x matrix: [rows, column_count].
  at::Tensor multiply(const at::Tensor& left, const at::Tensor& addend = {}) const;

 private:
  int64_t get_block_depth(int64_t k) const { return std::min(simd::kBlockDepth, depth_ - k); }
  // Returns the block of `panel` that starts at depth `k`.
  char* get_block(int64_t k, int64_t panel) const;

  int64_t depth_, column_count_, panel_count_;
  const simd::PackedFormat* format_;
  at::Tensor buffer_;  // Blocks ordered by depth, then by panel.
};

}  // namespace buntai::kernels
