#include "train/optimizers/optimizer.h"

namespace buntai::train {
namespace {

class AdamW : public Optimizer {
 public:
  AdamW(std::vector<at::Tensor> weights, double weight_decay)
      : weights_(std::move(weights)),
        step_count_(at::zeros({}, weights_.front().options())),
        weight_decay_(weight_decay) {
    for (const auto& weight : weights_) {
      first_moments_.push_back(at::zeros_like(weight));
      second_moments_.push_back(at::zeros_like(weight));
    }
  }

  void step(const std::vector<at::Tensor>& gradients,
            const std::optional<at::Tensor>& gradient_divisor, double learning_rate) override {
    // The fused kernel divides by zero at step 0.
    step_count_ += 1;
    at::_fused_adamw_(weights_, gradients, first_moments_, second_moments_, {},
                      std::vector(weights_.size(), step_count_), learning_rate, 0.9, 0.999,
                      weight_decay_, 1e-8, /*amsgrad=*/false, /*maximize=*/false, gradient_divisor);
  }

  std::vector<at::Tensor> get_state() const override {
    auto tensors = first_moments_;
    tensors.insert(tensors.end(), second_moments_.begin(), second_moments_.end());
    tensors.push_back(step_count_);
    return tensors;
  }

 private:
  std::vector<at::Tensor> weights_, first_moments_, second_moments_;
  at::Tensor step_count_;
  double weight_decay_;
};

}  // namespace

std::unique_ptr<Optimizer> make_adamw(std::vector<at::Tensor> weights, double weight_decay) {
  return std::make_unique<AdamW>(std::move(weights), weight_decay);
}

}  // namespace buntai::train
