#include "train/trainable_parameters.h"

namespace buntai::train {

TrainableParameters::TrainableParameters(layers::ParameterMap& parameters, int64_t lora_rank,
                                         uint32_t seed)
    : parameters_(parameters) {
  const auto weight_source = weights::make_random_weight_source(seed);
  for (auto& [name, parameter] : parameters) {
    parameter.tensor.requires_grad_(false);
    if (lora_rank == 0) {
      add_weight(name, parameter);
    } else if (parameter.role == kernels::WeightRole::kProjection) {
      const int64_t out_features = parameter.tensor.size(0), in_features = parameter.tensor.size(1);
      const auto down = weight_source(name, {lora_rank, in_features}, {0, lora_rank},
                                      layers::make_uniform_initializer(1 / std::sqrt(in_features)));
      parameter.adapter = {{down.to(parameter.tensor.device())},
                           {at::zeros({out_features, lora_rank}, parameter.tensor.options())}};
      add_weight(name + ".down", parameter.adapter->down);
      add_weight(name + ".up", parameter.adapter->up);
    }
  }
}

TrainableParameters::~TrainableParameters() {
  for (auto& tensor : tensors_) tensor.mutable_grad().reset();
  for (auto& [name, parameter] : parameters_) parameter.adapter.reset();
}

void TrainableParameters::add_weight(const std::string& name, kernels::Weight& weight) {
  weights_.push_back(&weight);
  tensors_.push_back(weight.tensor.requires_grad_());
  names_.push_back(name);
}

void TrainableParameters::invalidate_packed() {
  for (auto* weight : weights_) weight->invalidate_packed();
}

void TrainableParameters::merge_adapters() {
  const at::NoGradGuard no_grad;
  for (auto& [name, parameter] : parameters_) {
    if (!parameter.adapter) continue;
    parameter.tensor.addmm_(parameter.adapter->up.tensor, parameter.adapter->down.tensor);
    parameter.invalidate_packed();
    parameter.adapter->up.tensor.zero_();
  }
  invalidate_packed();
}

}  // namespace buntai::train
