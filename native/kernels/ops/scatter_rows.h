#pragma once
#include <cstring>

#include "core/parallel.h"
#include "kernels/forward_context.h"

namespace buntai::kernels {

// destination[indices[i]] = source[i], without autograd.
// destination: [any, row_size]; indices: [rows]; source: [rows, row_size].
inline void scatter_rows(const at::Tensor& destination, const at::Tensor& indices,
                         const at::Tensor& source, const ForwardContext& context) {
  if (context.use_aten_ops) {
    destination.index_copy_(0, indices, source);
    return;
  }
  // index_copy_ copies element by element, which is slower than memcpy.
  const int64_t row_size = destination.size(1);
  core::require(source.size(1) == row_size && source.stride(1) == 1,
                "source rows to be contiguous and of the destination's row size");
  const int64_t* index_data = indices.const_data_ptr<int64_t>();
  core::for_each_row(indices.size(0), row_size, [&](int64_t row) {
    std::memcpy(destination.data_ptr<float>() + index_data[row] * row_size,
                source.const_data_ptr<float>() + row * source.stride(0), row_size * sizeof(float));
  });
}

}  // namespace buntai::kernels
