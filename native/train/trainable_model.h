#pragma once
#include "kernels/graph_cache.h"
#include "models/encoder_decoder.h"

namespace buntai::train {

// The model interface that ModelTrainer uses. runtime::DeviceModel implements it.
class TrainableModel {
 public:
  virtual ~TrainableModel() = default;

  // Sets the calling thread's device and thread count, which another model may have changed, and
  // returns the default context for a forward pass.
  virtual kernels::ForwardContext activate_device() const = 0;
  virtual kernels::GraphCache& graph_cache() = 0;
  virtual layers::ParameterMap& parameters() = 0;
  virtual models::EncoderDecoder& network() = 0;
};

}  // namespace buntai::train
