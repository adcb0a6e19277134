#include "kernels/cpu/packed_matrix.h"

#include "core/parallel.h"

namespace buntai::kernels {
namespace {

using simd::kBlockDepth;

// A band is a group of rows of `left`. This many stay in the L2 cache while all blocks are
// multiplied with them.
constexpr int64_t kMaxBandRows = 96;
// Below these amounts of work, waking another thread costs more than it saves.
constexpr int64_t kMinParallelMultiplyAdds = 1 << 15;
constexpr int64_t kMinParallelElements = 1 << 13;
// A vector load may start inside the last block and end after it.
constexpr int64_t kTailPaddingBytes = 64;

int64_t ceil_divide(int64_t dividend, int64_t divisor) {
  return (dividend + divisor - 1) / divisor;
}

simd::StridedMatrix make_strided_view(const at::Tensor& matrix) {
  core::require(matrix.stride(0) == 1 || matrix.stride(1) == 1,
                "matrix.stride(0) or matrix.stride(1) to be 1");
  return {matrix.const_data_ptr<float>(), matrix.stride(0), matrix.stride(1)};
}

at::Tensor make_dense(const at::Tensor& matrix) {
  return matrix.stride(0) == 1 || matrix.stride(1) == 1 ? matrix : matrix.contiguous();
}

// The thread-local buffer for one packed band of `left`.
char* get_band_buffer() {
  struct alignas(64) BandBuffer {
    char bytes[kMaxBandRows * simd::kRowBytes];
  };
  thread_local const auto band = std::make_unique<BandBuffer>();
  return band->bytes;
}

}  // namespace

PackedMatrix::PackedMatrix(int64_t depth, int64_t column_count, core::Precision precision)
    : depth_(depth),
      column_count_(column_count),
      panel_count_(ceil_divide(column_count, simd::get_kernel_table().tile_columns)),
      format_(&simd::get_kernel_table().formats[static_cast<int>(precision)]) {
  int64_t bytes = 0;
  for (int64_t k = 0; k < depth; k += kBlockDepth)
    bytes += format_->get_block_bytes(get_block_depth(k));
  buffer_ = at::empty({bytes * panel_count_ + kTailPaddingBytes}, at::kByte);
}

PackedMatrix::PackedMatrix(const at::Tensor& matrix, core::Precision precision)
    : PackedMatrix(matrix.size(0), matrix.size(1), precision) {
  pack_columns(0, make_dense(matrix));
}

char* PackedMatrix::get_block(int64_t k, int64_t panel) const {
  return static_cast<char*>(buffer_.data_ptr()) +
         k / kBlockDepth * panel_count_ * format_->get_block_bytes(kBlockDepth) +
         panel * format_->get_block_bytes(get_block_depth(k));
}

void PackedMatrix::pack_columns(int64_t first_column, const at::Tensor& submatrix) {
  const int64_t panel_width = simd::get_kernel_table().tile_columns,
                submatrix_columns = submatrix.size(1);
  core::require(
      submatrix.size(0) == depth_ && first_column % panel_width == 0 &&
          first_column + submatrix_columns <= column_count_,
      "the submatrix to have depth rows, start at a panel boundary and fit in column_count");
  const auto view = make_strided_view(submatrix);
  const int64_t grain_size = ceil_divide(kMinParallelElements, depth_ * panel_width);
  const int64_t panel_count = ceil_divide(submatrix_columns, panel_width);
  core::parallel_for(panel_count, grain_size, [&](int64_t begin, int64_t end) {
    for (int64_t k = 0; k < depth_; k += kBlockDepth) {
      for (int64_t column = begin * panel_width; column < end * panel_width;
           column += panel_width) {
        format_->pack(view.get_submatrix(k, column), get_block_depth(k),
                      std::min(panel_width, submatrix_columns - column),
                      get_block(k, (first_column + column) / panel_width));
      }
    }
  });
}

at::Tensor PackedMatrix::unpack_columns(std::span<const int32_t> indices) const {
  const int64_t panel_width = simd::get_kernel_table().tile_columns;
  auto result = at::empty({std::ssize(indices), depth_}, at::kFloat);
  float* output_data = result.data_ptr<float>();
  core::for_each_row(indices.size(), depth_, [&](int64_t row) {
    const int64_t column = indices[row];
    core::require(column >= 0 && column < column_count_,
                  "every column index to be in [0, column_count)");
    for (int64_t k = 0; k < depth_; k += kBlockDepth)
      format_->unpack(get_block(k, column / panel_width), get_block_depth(k), column % panel_width,
                      output_data + row * depth_ + k);
  });
  return result;
}

at::Tensor PackedMatrix::multiply(const at::Tensor& left, const at::Tensor& addend) const {
  const auto& kernel_table = simd::get_kernel_table();
  const int64_t row_count = left.size(0), panel_width = kernel_table.tile_columns;
  core::require(left.size(1) == depth_, "left.size(1) to equal the depth of the packed matrix");
  const auto operand = make_dense(left);
  const auto view = make_strided_view(operand);
  const float* addend_data = addend.defined() ? addend.const_data_ptr<float>() : nullptr;
  const int64_t addend_row_stride = addend.defined() && addend.dim() == 2 ? addend.stride(0) : 0;
  auto result = at::empty({row_count, column_count_}, at::kFloat);
  float* output_data = result.data_ptr<float>();

  // Bands have about equal row counts, so that tasks have about equal cost.
  const int64_t band_count = ceil_divide(row_count, kMaxBandRows),
                tile_count = ceil_divide(row_count, kernel_table.tile_rows);
  auto get_first_row = [&](int64_t band) {
    return std::min(row_count, band * tile_count / band_count * kernel_table.tile_rows);
  };
  auto multiply_band = [&](int64_t band, int64_t begin, int64_t end) {
    const int64_t row = get_first_row(band), band_rows = get_first_row(band + 1) - row;
    char* packed_left = get_band_buffer();
    for (int64_t k = 0; k < depth_; k += kBlockDepth) {
      const int64_t depth = get_block_depth(k), bytes = format_->get_block_bytes(depth);
      format_->pack_left(view.get_submatrix(row, k), band_rows, depth, packed_left);
      const char* current_block = get_block(k, begin);
      const char* following_block = get_block(k + depth < depth_ ? k + depth : 0, begin);
      for (int64_t panel = begin; panel < end; ++panel, current_block += bytes) {
        const int64_t column = panel * panel_width;
        float* sums = output_data + row * column_count_ + column;
        format_->multiply({
            .row_count = band_rows,
            .column_count = std::min(panel_width, column_count_ - column),
            .depth = depth,
            .left = packed_left,
            .block = current_block,
            .next_block = panel + 1 < end ? current_block + bytes : following_block,
            .out = sums,
            .out_stride = column_count_,
            .addend =
                k > 0 ? sums
                      : (addend_data ? addend_data + row * addend_row_stride + column : nullptr),
            .addend_stride = k > 0 ? column_count_ : addend_row_stride,
        });
      }
    }
  };
  const int64_t grain_size =
      ceil_divide(kMinParallelMultiplyAdds, get_first_row(1) * depth_ * panel_width);
  core::parallel_for(band_count * panel_count_, grain_size, [&](int64_t begin, int64_t end) {
    for (int64_t band = begin / panel_count_; band * panel_count_ < end; ++band) {
      multiply_band(band, std::max<int64_t>(begin - band * panel_count_, 0),
                    std::min(end - band * panel_count_, panel_count_));
    }
  });
  return result;
}

}  // namespace buntai::kernels
