#pragma once
// The LibTorch headers that the engine uses. Precompiled, because parsing them takes longer than
// compiling any source file.
#include <ATen/ATen.h>
#include <torch/csrc/autograd/custom_function.h>

#include <span>

namespace buntai::core {

// Enqueues an asynchronous copy from pinned memory, so that the host can prepare the next step
// while the device computes.
inline at::Tensor copy_to_device(const at::Tensor& tensor, at::Device device) {
  return device.is_cpu()
             ? tensor
             : tensor.pin_memory().to(device, tensor.scalar_type(), /*non_blocking=*/true);
}

// Copies `values` into a new int64 tensor on `device`, as indexing operators require.
inline at::Tensor make_index_tensor(std::span<const int32_t> values, at::Device device) {
  auto tensor = at::empty({std::ssize(values)}, at::kLong);
  std::ranges::copy(values, tensor.data_ptr<int64_t>());
  return copy_to_device(tensor, device);
}

// Returns table[indices]. With repeated indices, the backward pass of index_select is
// nondeterministic on a GPU, whereas that of at::embedding is deterministic.
inline at::Tensor gather_rows(const at::Tensor& table, const at::Tensor& indices) {
  return at::embedding(table, indices);
}

}  // namespace buntai::core
