#include "runtime/engine.h"

#include <ATen/Version.h>
#include <torch/version.h>

#include "core/cuda.h"
#include "runtime/device_model.h"
#include "weights/tensor_file.h"

namespace buntai::runtime {

std::shared_ptr<Model> create_model(const models::ModelConfig& config,
                                    const core::DeviceConfig& device_config, uint32_t seed) {
  return std::make_shared<DeviceModel>(config, device_config,
                                       weights::make_random_weight_source(seed), std::nullopt);
}

std::shared_ptr<Model> load_model(const models::ModelConfig& config,
                                  const core::DeviceConfig& device_config,
                                  const std::vector<weights::StoredTensor>& tensors,
                                  std::optional<core::Precision> precision,
                                  const core::CancellationToken& cancellation) {
  return std::make_shared<DeviceModel>(
      config, device_config, weights::make_file_weight_source(tensors, cancellation), precision);
}

EngineInfo get_engine_info() {
  core::activate_device({});
  const auto& cuda = core::get_cuda_status();
  return {TORCH_VERSION, at::get_cpu_capability(),
          kernels::is_packed_matmul_faster() ? "packed tiles" : "BLAS", cuda.device_count,
          cuda.error_message};
}

}  // namespace buntai::runtime
