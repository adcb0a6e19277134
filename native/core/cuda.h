#pragma once
#include <string>

// The engine links only LibTorch's CPU library, so that one build runs with or without a GPU. Code
// that needs CUDA is in native/cuda/, a module loaded with dlopen from the addon's directory.
namespace buntai::core {

struct CudaStatus {
  int device_count = 0;
  // The reason why device_count is 0; otherwise empty.
  std::string error_message;
};

// The first call loads the module, which loads LibTorch's CUDA library.
const CudaStatus& get_cuda_status();

// Sets the calling thread's current device, with a non-default stream that supports graph capture.
// Returns an error message, or an empty string on success. The first call for a device runs a test
// matmul on it.
std::string activate_gpu(int device_index);

// Whether the GPU has bfloat16 matmul instructions. Requires a successful activate_gpu.
bool gpu_supports_bf16(int device_index);

// Looks up a symbol of the CUDA module. Requires a successful activate_gpu.
void* get_cuda_symbol(const char* name);

template <class Function>
Function* get_cuda_function(const char* name) {
  return reinterpret_cast<Function*>(get_cuda_symbol(name));
}

}  // namespace buntai::core

// Returns the major version. Defined in native/cuda/graphs.cc.
extern "C" [[gnu::visibility("default")]] int buntai_get_compute_capability(int device_index);
