#pragma once
#include <optional>
#include <string>

namespace buntai::core {

// The device and the CPU thread count of a model.
struct DeviceConfig {
  // "cpu", "cuda:N", or another name that resolve_device accepts.
  std::string device = "cpu";
  int thread_count = 1;
  // Use the ATen code path of GPUs on the CPU too, so that tests cover it.
  std::optional<bool> use_aten_ops;
};

// `device_name` must not be "auto".
bool is_device_available(const std::string& device_name);

// Returns "cpu" or "cuda:N". "cuda" resolves to "cuda:0". "auto" resolves to "cuda:0" if it is
// available, and otherwise to "cpu".
std::string resolve_device(const std::string& device_name);

// Sets the calling thread's device and intra-op thread count. The device name must be resolved.
// Throws DEVICE_UNAVAILABLE with the cause.
void activate_device(const DeviceConfig& device_config);

// Whether the device has bfloat16 matmul instructions. Without them, float32 is faster.
bool supports_bf16(const DeviceConfig& device_config);

// Returns cached CPU and GPU memory to the operating system.
void release_memory();

}  // namespace buntai::core
