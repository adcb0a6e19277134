#include "train/optimizers/optimizer.h"

namespace buntai::train {
namespace {

// A lower bound, so that zero-initialized tensors are updated too.
constexpr double kMinScale = 1e-3;

class ParameterScaledOptimizer : public Optimizer {
 public:
  ParameterScaledOptimizer(const std::vector<at::Tensor>& weights,
                           const OptimizerFactory& make_optimizer) {
    for (const auto& weight : weights) {
      const double scale = weight.detach().norm().item<double>() / std::sqrt(weight.numel());
      groups_.push_back({make_optimizer({weight}), std::max(scale, kMinScale)});
    }
  }

  void step(const std::vector<at::Tensor>& gradients,
            const std::optional<at::Tensor>& gradient_divisor, double learning_rate) override {
    for (size_t index = 0; index < groups_.size(); ++index) {
      groups_[index].optimizer->step({gradients[index]}, gradient_divisor,
                                     learning_rate * groups_[index].scale);
    }
  }

  std::vector<at::Tensor> get_state() const override {
    std::vector<at::Tensor> tensors;
    for (const auto& group : groups_)
      std::ranges::move(group.optimizer->get_state(), std::back_inserter(tensors));
    return tensors;
  }

 private:
  struct ParameterGroup {
    std::unique_ptr<Optimizer> optimizer;
    double scale;
  };
  std::vector<ParameterGroup> groups_;
};

}  // namespace

std::unique_ptr<Optimizer> make_parameter_scaled_optimizer(const std::vector<at::Tensor>& weights,
                                                           const OptimizerFactory& make_optimizer) {
  return std::make_unique<ParameterScaledOptimizer>(weights, make_optimizer);
}

}  // namespace buntai::train
