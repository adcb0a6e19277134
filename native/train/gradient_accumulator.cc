#include "train/gradient_accumulator.h"

namespace buntai::train {

GradientAccumulator::GradientAccumulator(std::vector<at::Tensor> weights, bool use_static_addresses)
    : weights_(std::move(weights)), use_static_addresses_(use_static_addresses) {
  if (!use_static_addresses) return;
  for (const auto& weight : weights_) weight.mutable_grad() = at::empty_like(weight);
}

void GradientAccumulator::initialize_gradients() {
  if (is_empty_ && use_static_addresses_) at::_foreach_zero_(get_gradients());
  is_empty_ = false;
}

std::function<void()> GradientAccumulator::begin_accumulation() {
  std::vector<at::Tensor> snapshot;
  if (!is_empty_) {
    for (const auto& gradient : get_gradients()) snapshot.push_back(gradient.clone());
  }
  initialize_gradients();
  return [this, snapshot] {
    clear();
    initialize_gradients();
    for (size_t index = 0; index < snapshot.size(); ++index) {
      auto& gradient = weights_[index].mutable_grad();
      gradient = use_static_addresses_ ? gradient.copy_(snapshot[index]) : snapshot[index].clone();
    }
  };
}

std::vector<at::Tensor> GradientAccumulator::get_gradients() const {
  std::vector<at::Tensor> gradients;
  for (const auto& weight : weights_) {
    gradients.push_back(weight.grad().defined() ? weight.grad().to_dense().contiguous()
                                                : at::zeros_like(weight));
  }
  return gradients;
}

void GradientAccumulator::clear() noexcept {
  is_empty_ = true;
  if (use_static_addresses_) return;
  for (const auto& weight : weights_) weight.mutable_grad().reset();
}

}  // namespace buntai::train
