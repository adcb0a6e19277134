#pragma once
#include <algorithm>

#include "kernels/cpu/simd/int8_format.h"

// Matmul with one block of a PackedMatrix.
namespace buntai::kernels::simd::CPU_CAPABILITY {

constexpr int64_t kCacheLineBytes = 64;

// Prefetches one tile's part of the next block, interleaved with the tile's arithmetic so that
// memory access and computation overlap.
struct Prefetcher {
  [[gnu::always_inline]] void operator()(int64_t consumed_bytes) {
#pragma GCC unroll 4
    for (int64_t line_offset = 0; line_offset < consumed_bytes;
         line_offset += kCacheLineBytes, address += stride)
      __builtin_prefetch(address, 0, 2);
  }

  const char* address;
  int64_t stride;
};

// Each sum is accumulated sequentially along the depth, so a row's result is independent of the
// other rows.
template <class Format, int RowCount>
void multiply_block_tile(const BlockMatmulArgs& args, int64_t row, Prefetcher prefetcher) {
  // The header of a quantized block holds one scale per column.
  constexpr bool kHasScales = Format::kHeaderBytes > 0;
  static constexpr float kZeros[kTileColumns] = {};
  const float* const addend = args.addend ? args.addend + row * args.addend_stride : kZeros;
  float* const out = args.out + row * args.out_stride;
  const int64_t addend_stride = args.addend ? args.addend_stride : 0, out_stride = args.out_stride;
  auto get_offset = [](int i, int64_t stride) {
    return i / kTileVectors * stride + i % kTileVectors * kLaneCount;
  };

  Vec sums[RowCount * kTileVectors];
#pragma GCC unroll 24
  for (int i = 0; i < RowCount * kTileVectors; ++i) {
    __builtin_prefetch(out + get_offset(i, out_stride), 1);
    sums[i] = kHasScales ? Vec(0.f) : Vec::loadu(addend + get_offset(i, addend_stride));
  }
  const char *const block = args.block, *const end = block + Format::get_block_bytes(args.depth);
  const char* left = args.left + row * kRowBytes;
  for (const char* right = block + Format::kHeaderBytes; right != end;
       right += Format::kStepBytes) {
    Format::template accumulate_step<RowCount>(left, right, sums, prefetcher);
    left += Format::kLeftStepBytes;
  }
#pragma GCC unroll 24
  for (int i = 0; i < RowCount * kTileVectors; ++i) {
    if constexpr (kHasScales) {
      const Vec scales = Vec::loadu(block + i % kTileVectors * sizeof(FloatVector));
      sums[i] = at::vec::fmadd(sums[i], scales, Vec::loadu(addend + get_offset(i, addend_stride)));
    }
    sums[i].store(out + get_offset(i, out_stride));
  }
}

template <class Format, int RowCount = kTileRows>
void multiply_block_rows(const BlockMatmulArgs& args, int64_t row, int64_t row_count,
                         Prefetcher prefetcher) {
  if (row_count == RowCount) return multiply_block_tile<Format, RowCount>(args, row, prefetcher);
  if constexpr (RowCount > 1)
    multiply_block_rows<Format, RowCount - 1>(args, row, row_count, prefetcher);
}

// Uses tiles of about equal row counts, because a tile with few rows underutilizes the FMA units.
template <class Format>
void multiply_full_block(const BlockMatmulArgs& args) {
  const int32_t tile_count = (args.row_count + kTileRows - 1) / kTileRows;
  const int32_t min_tile_rows = static_cast<int32_t>(args.row_count) / tile_count;
  const int32_t extra_row_count = args.row_count - min_tile_rows * tile_count;
  const int32_t prefetch_bytes_per_tile =
      static_cast<int32_t>(Format::get_block_bytes(args.depth)) / tile_count;
  const int32_t stride =
      (static_cast<int32_t>(std::min(kCacheLineBytes, Format::kGroupBytes)) + tile_count - 1) /
      tile_count;
  for (int32_t tile = 0, row = 0; tile < tile_count; ++tile) {
    const int32_t row_count = min_tile_rows + (tile < extra_row_count);
    multiply_block_rows<Format>(args, row, row_count,
                                {args.next_block + tile * prefetch_bytes_per_tile, stride});
    row += row_count;
  }
}

template <class Format>
void multiply_block(const BlockMatmulArgs& args) {
  if (args.column_count == kTileColumns) return multiply_full_block<Format>(args);
  // The last panel is zero-padded. Compute it into a temporary and copy only the valid columns.
  for (int64_t row = 0; row < args.row_count; row += kTileRows) {
    float sums[kTileRows * kTileColumns] = {};
    const int64_t row_count = std::min<int64_t>(kTileRows, args.row_count - row);
    if (args.addend) {
      copy_matrix({args.addend + row * args.addend_stride, args.addend_stride}, row_count,
                  args.column_count, sums, kTileColumns);
    }
    multiply_full_block<Format>({row_count, kTileColumns, args.depth, args.left + row * kRowBytes,
                                 args.block, args.next_block, sums, kTileColumns, sums,
                                 kTileColumns});
    copy_matrix({sums, kTileColumns}, row_count, args.column_count,
                args.out + row * args.out_stride, args.out_stride);
  }
}

template <class Format>
constexpr PackedFormat kPackedFormat = {Format::get_block_bytes, Format::pack, Format::unpack,
                                        Format::pack_left, multiply_block<Format>};

}  // namespace buntai::kernels::simd::CPU_CAPABILITY
