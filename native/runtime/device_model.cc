#include "runtime/device_model.h"

#include "decode/search.h"
#include "models/model_factory.h"
#include "train/model_trainer.h"
#include "weights/tensor_file.h"

namespace buntai::runtime {
namespace {

core::DeviceConfig resolve_device_config(core::DeviceConfig device_config,
                                         std::optional<core::Precision> precision) {
  const bool needs_cpu = device_config.device == "auto" && precision == core::Precision::kInt8;
  device_config.device = needs_cpu ? "cpu" : core::resolve_device(device_config.device);
  return device_config;
}

}  // namespace

DeviceModel::DeviceModel(const models::ModelConfig& config, const core::DeviceConfig& device_config,
                         const weights::WeightSource& weight_source,
                         std::optional<core::Precision> precision)
    : device_config_(resolve_device_config(device_config, precision)),
      graph_cache_(at::Device(device_config_.device)),
      decoding_precision_(precision),
      hidden_size_(std::visit(
          [](const models::ModelDimensions& dimensions) { return dimensions.hidden_size; },
          config)) {
  auto context = activate_device();
  context.is_decoding = precision.has_value();
  if (context.use_aten_ops && precision == core::Precision::kInt8) {
    throw core::Error("INVALID_OPTION",
                      "precision int8 requires the CPU kernels, but the device is " +
                          device_config_.device + ". On a GPU, use precision bf16.");
  }
  network_ = models::make_model({parameters_, weight_source, context}, config);
}

kernels::ForwardContext DeviceModel::activate_device() const {
  core::activate_device(device_config_);
  const at::Device device(device_config_.device);
  return {.device = device,
          .use_aten_ops = !device.is_cpu() || device_config_.use_aten_ops.value_or(false),
          .precision = decoding_precision_.value_or(core::Precision::kFp32)};
}

std::vector<weights::TensorShape> DeviceModel::get_weight_shapes() const {
  std::vector<weights::TensorShape> shapes;
  for (const auto& [name, weight] : parameters_) {
    shapes.push_back({name, weight.get_shape()});
  }
  return shapes;
}

void DeviceModel::append_weights(const std::string& path) const {
  activate_device();
  for (const auto& [name, weight] : parameters_) weights::append_tensor(path, weight.to_float32());
}

decode::DecodeResult DeviceModel::decode(const core::Sequences& sources,
                                         const decode::SearchOptions& options,
                                         const core::CancellationToken& cancellation) {
  auto context = activate_device();
  context.is_decoding = true;
  if (context.use_aten_ops) context.graph_cache = &graph_cache_;
  for (auto& [name, parameter] : parameters_) {
    parameter.pack(context);
    if (!parameter.adapter) continue;
    parameter.adapter->down.pack(context);
    parameter.adapter->up.pack(context);
  }
  return decode::search(
      {*network_, hidden_size_, context, device_config_.thread_count, acceptance_stats_}, sources,
      options, cancellation);
}

std::shared_ptr<train::Trainer> DeviceModel::create_trainer(const train::TrainerOptions& options) {
  core::require(!decoding_precision_,
                "create_trainer on a model that was loaded without a decoding precision");
  activate_device();
  return std::make_shared<train::ModelTrainer>(shared_from_this(), options);
}

}  // namespace buntai::runtime
