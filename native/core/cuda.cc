#include "core/cuda.h"

#include <c10/core/impl/VirtualGuardImpl.h>
#include <dlfcn.h>

#include <filesystem>
#include <set>

#include "core/error.h"
#include "core/torch.h"

namespace buntai::core {
namespace {

void* module_handle = nullptr;

CudaStatus load_cuda_module() {
  Dl_info engine_info;
  require(dladdr(reinterpret_cast<void*>(&load_cuda_module), &engine_info) != 0,
          "dladdr to return the path of the engine addon");
  const auto path =
      std::filesystem::path(engine_info.dli_fname).replace_filename("libbuntai_cuda.so");
  if (!std::filesystem::exists(path)) {
    return {0, "buntai was built without CUDA; run `buntai setup --cuda`"};
  }
  module_handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!module_handle)
    return {0, std::string("dlopen failed for LibTorch's CUDA library: ") + dlerror()};
  const int device_count = static_cast<int>(at::detail::getCUDAHooks().deviceCount());
  return {device_count,
          device_count > 0 ? "" : "CUDA finds no GPU; check the driver with `nvidia-smi`"};
}

}  // namespace

const CudaStatus& get_cuda_status() {
  static const CudaStatus status = load_cuda_module();
  return status;
}

std::string activate_gpu(int device_index) {
  const auto& [device_count, error_message] = get_cuda_status();
  if (device_count == 0) return error_message;
  if (device_index >= device_count)
    return "the highest GPU index is " + std::to_string(device_count - 1);
  thread_local std::set<int> initialized_devices;
  const at::Device device(at::kCUDA, device_index);
  try {
    at::globalContext().lazyInitDevice(at::kCUDA);
    const c10::impl::VirtualGuardImpl guard(at::kCUDA);
    guard.setDevice(device);
    if (initialized_devices.contains(device_index)) return {};
    // This thread issues all its work on one stream, so no event synchronization is needed.
    guard.exchangeStream(guard.getStreamFromGlobalPool(device, /*isHighPriority=*/false));
    const auto ones = at::ones({8, 8}, device);
    at::mm(ones, ones).cpu();
    initialized_devices.insert(device_index);
    return {};
  } catch (const c10::Error& error) {
    return error.msg().substr(0, error.msg().find('\n'));
  }
}

bool gpu_supports_bf16(int device_index) {
  constexpr int kAmpereMajorVersion = 8;
  static const auto get_compute_capability =
      get_cuda_function<decltype(buntai_get_compute_capability)>("buntai_get_compute_capability");
  return get_compute_capability(device_index) >= kAmpereMajorVersion;
}

void* get_cuda_symbol(const char* name) {
  void* symbol = module_handle ? dlsym(module_handle, name) : nullptr;
  require(symbol != nullptr, "libbuntai_cuda.so to be loaded and to come from the same build");
  return symbol;
}

}  // namespace buntai::core
