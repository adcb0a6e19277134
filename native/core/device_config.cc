#include "core/device_config.h"

#include <ATen/DeviceAccelerator.h>
#include <ATen/Parallel.h>
#include <ATen/Version.h>

#include "core/caching_allocator.h"
#include "core/cuda.h"
#include "core/error.h"
#include "core/torch.h"

#if defined(__GLIBC__)
#include <malloc.h>
#endif

namespace buntai::core {
namespace {

// Returns -1 for the CPU.
int parse_gpu_index(const std::string& device_name) {
  const at::Device device(device_name);
  return device.is_cuda() ? std::max<int>(device.index(), 0) : -1;
}

}  // namespace

bool is_device_available(const std::string& device_name) {
  return parse_gpu_index(device_name) < 0 || activate_gpu(parse_gpu_index(device_name)).empty();
}

std::string resolve_device(const std::string& device_name) {
  if (device_name == "auto") return is_device_available("cuda") ? "cuda:0" : "cpu";
  return parse_gpu_index(device_name) < 0 ? device_name
                                          : "cuda:" + std::to_string(parse_gpu_index(device_name));
}

bool supports_bf16(const DeviceConfig& device_config) {
  if (const int gpu_index = parse_gpu_index(device_config.device); gpu_index >= 0)
    return gpu_supports_bf16(gpu_index);
#if defined(__x86_64__)
  return at::get_cpu_capability() == "AVX512" && __builtin_cpu_supports("avx512bf16");
#else
  return false;
#endif
}

void activate_device(const DeviceConfig& device_config) {
  // LibTorch probes for CUDA only once, so the module must load before any operator runs, even on
  // the CPU.
  get_cuda_status();
  if (const int gpu_index = parse_gpu_index(device_config.device); gpu_index >= 0) {
    if (const auto error_message = activate_gpu(gpu_index); !error_message.empty()) {
      throw Error("DEVICE_UNAVAILABLE",
                  "The device " + device_config.device + " cannot be used: " + error_message + ".");
    }
  }
  // Run backward passes on this thread, so that they use its CUDA stream and library handles.
  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
  thread_local int current_thread_count = 0;
  if (current_thread_count == device_config.thread_count) return;
  install_caching_allocator();
  // Adam's moments for rare tokens decay to denormals, which are very slow on some CPUs. OpenMP
  // threads inherit this setting when they are created.
  at::Context::setFlushDenormal(true);
  at::internal::lazy_init_num_threads();
  at::set_num_threads(current_thread_count = device_config.thread_count);
}

void release_memory() {
  empty_allocator_cache();
  // A no-op if no GPU has been used.
  if (get_cuda_status().device_count > 0) at::accelerator::emptyCache();
#if defined(__GLIBC__)
  malloc_trim(0);
#endif
}

}  // namespace buntai::core
