#pragma once
#include "decode/drafting.h"
#include "kernels/graph_cache.h"
#include "models/encoder_decoder.h"
#include "runtime/engine.h"
#include "train/trainable_model.h"

namespace buntai::runtime {

// A network and its weights on one device.
class DeviceModel : public Model,
                    public train::TrainableModel,
                    public std::enable_shared_from_this<DeviceModel> {
 public:
  DeviceModel(const models::ModelConfig& config, const core::DeviceConfig& device_config,
              const weights::WeightSource& weight_source, std::optional<core::Precision> precision);

  std::vector<weights::TensorShape> get_weight_shapes() const override;
  void append_weights(const std::string& path) const override;
  decode::DecodeResult decode(const core::Sequences& sources, const decode::SearchOptions& options,
                              const core::CancellationToken& cancellation) override;
  int64_t get_replay_count() const override { return graph_cache_.get_replay_count(); }
  bool supports_bf16() const override { return core::supports_bf16(device_config_); }
  std::shared_ptr<train::Trainer> create_trainer(const train::TrainerOptions& options) override;

  kernels::ForwardContext activate_device() const override;
  kernels::GraphCache& graph_cache() override { return graph_cache_; }
  layers::ParameterMap& parameters() override { return parameters_; }
  models::EncoderDecoder& network() override { return *network_; }

 private:
  core::DeviceConfig device_config_;
  kernels::GraphCache graph_cache_;
  // Set if the model was loaded for decoding only.
  std::optional<core::Precision> decoding_precision_;
  int64_t hidden_size_;
  decode::AcceptanceStats acceptance_stats_;
  layers::ParameterMap parameters_;
  std::unique_ptr<models::EncoderDecoder> network_;
};

}  // namespace buntai::runtime
