#pragma once
#include "layers/parameters.h"

namespace buntai::train {

// The tensors that the optimizer updates: all of a model's weights, or LoRA adapters on its
// projections.
class TrainableParameters {
 public:
  // If `lora_rank` is positive, the model has adapters for the lifetime of this object. Their
  // initial contribution is zero.
  TrainableParameters(layers::ParameterMap& parameters, int64_t lora_rank, uint32_t seed);
  TrainableParameters(const TrainableParameters&) = delete;
  ~TrainableParameters();

  const std::vector<at::Tensor>& tensors() const { return tensors_; }
  const std::vector<std::string>& names() const { return names_; }
  // Call whenever the tensors' values change.
  void invalidate_packed();
  // Adds up x down to each base weight, and resets `up` to zero.
  void merge_adapters();

 private:
  void add_weight(const std::string& name, kernels::Weight& weight);

  layers::ParameterMap& parameters_;
  std::vector<kernels::Weight*> weights_;
  std::vector<at::Tensor> tensors_;
  std::vector<std::string> names_;
};

}  // namespace buntai::train
