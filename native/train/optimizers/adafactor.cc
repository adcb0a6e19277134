#include "train/optimizers/optimizer.h"

namespace buntai::train {
namespace {

// Shazeer and Stern (2018), Algorithms 4 and 5, with the constants of their Algorithm 6.
constexpr double kEpsilon = 1e-30;
constexpr double kDecayExponent = -0.8;

class Adafactor : public Optimizer {
 public:
  Adafactor(std::vector<at::Tensor> weights, double weight_decay) : weight_decay_(weight_decay) {
    for (auto& weight : weights) {
      const auto make_zeros = [&](int64_t axis) {
        return at::zeros({weight.size(axis)}, weight.options());
      };
      states_.push_back({weight, make_zeros(0), weight.dim() == 2 ? make_zeros(1) : at::Tensor()});
    }
  }

  void step(const std::vector<at::Tensor>& gradients,
            const std::optional<at::Tensor>& gradient_divisor, double learning_rate) override {
    const double update_rate = std::pow(step_count_.add_(1).item<double>(), kDecayExponent);
    for (size_t index = 0; index < states_.size(); ++index) {
      auto& [weight, row_moments, column_moments] = states_[index];
      const at::Tensor& update = gradients[index];
      if (gradient_divisor) update.div_(*gradient_divisor);
      const auto squared_gradient = update.square();
      if (column_moments.defined()) {
        row_moments.lerp_(squared_gradient.mean(1) + kEpsilon, update_rate);
        column_moments.lerp_(squared_gradient.mean(0) + kEpsilon, update_rate);
        update.mul_((row_moments / row_moments.mean()).rsqrt().unsqueeze(1))
            .mul_(column_moments.rsqrt());
      } else {
        update.mul_(row_moments.lerp_(squared_gradient + kEpsilon, update_rate).rsqrt());
      }
      const auto clip_divisor = (update.norm() / std::sqrt(update.numel())).clamp_min(1);
      if (weight_decay_ > 0) weight.mul_(1 - weight_decay_ * learning_rate);
      weight.addcdiv_(update, clip_divisor, -learning_rate);
    }
  }

  std::vector<at::Tensor> get_state() const override {
    std::vector tensors{step_count_};
    for (const auto& [weight, row_moments, column_moments] : states_) {
      tensors.push_back(row_moments);
      if (column_moments.defined()) tensors.push_back(column_moments);
    }
    return tensors;
  }

 private:
  struct ParameterState {
    at::Tensor weight;
    // Moving averages of the squared gradient. column_moments is undefined for a vector.
    at::Tensor row_moments, column_moments;
  };

  std::vector<ParameterState> states_;
  at::Tensor step_count_ = at::zeros({});
  double weight_decay_;
};

}  // namespace

std::unique_ptr<Optimizer> make_adafactor(std::vector<at::Tensor> weights, double weight_decay) {
  return std::make_unique<Adafactor>(std::move(weights), weight_decay);
}

}  // namespace buntai::train
