#pragma once
#include <memory>

#include "core/cancellation.h"
#include "core/device_config.h"
#include "core/precision.h"
#include "decode/decode_result.h"
#include "decode/search_options.h"
#include "models/model_config.h"
#include "train/trainer.h"
#include "weights/tensor_shape.h"

// The tensor-free interface that the binding uses. All calls run on the engine's worker thread.
namespace buntai::runtime {

class Model {
 public:
  virtual ~Model() = default;

  virtual std::vector<weights::TensorShape> get_weight_shapes() const = 0;
  // Appends the weights to a file, in the order of get_weight_shapes.
  virtual void append_weights(const std::string& path) const = 0;
  virtual decode::DecodeResult decode(const core::Sequences& sources,
                                      const decode::SearchOptions& options,
                                      const core::CancellationToken& cancellation) = 0;
  // The number of encoder and decoder passes served by a graph replay.
  virtual int64_t get_replay_count() const = 0;
  // Whether the model's device has bfloat16 matmul instructions.
  virtual bool supports_bf16() const = 0;
  // The trainer shares ownership of the model.
  virtual std::shared_ptr<train::Trainer> create_trainer(const train::TrainerOptions& options) = 0;
};

std::shared_ptr<Model> create_model(const models::ModelConfig& config,
                                    const core::DeviceConfig& device_config, uint32_t seed);
// If `precision` is set, the model supports decoding only.
std::shared_ptr<Model> load_model(const models::ModelConfig& config,
                                  const core::DeviceConfig& device_config,
                                  const std::vector<weights::StoredTensor>& tensors,
                                  std::optional<core::Precision> precision,
                                  const core::CancellationToken& cancellation);

struct EngineInfo {
  std::string torch_version, cpu_capability, matrix_kernel;
  int cuda_device_count = 0;
  std::string cuda_error;
};

// Initializes LibTorch and may run matmuls, so it throws if LibTorch is not functional.
EngineInfo get_engine_info();

// The CPU's roofline limits with DeviceConfig::thread_count threads.
struct PeakPerformance {
  // The float32 matmul throughput with cache-resident operands.
  double flops = 0;
  // The read bandwidth of main memory.
  double bytes_per_second = 0;
};

PeakPerformance measure_peak_performance(const core::DeviceConfig& device_config);

}  // namespace buntai::runtime
