#pragma once
#include <functional>
#include <memory>
#include <vector>

#include "core/torch.h"

namespace buntai::train {

// Updates the weights passed to its factory. The caller disables autograd.
class Optimizer {
 public:
  virtual ~Optimizer() = default;

  // gradients: one per weight, contiguous; may be overwritten.
  // gradient_divisor: an optional scalar that divides the gradients before the update.
  virtual void step(const std::vector<at::Tensor>& gradients,
                    const std::optional<at::Tensor>& gradient_divisor, double learning_rate) = 0;
  // The float32 state tensors, excluding the weights. They alias the optimizer's state.
  virtual std::vector<at::Tensor> get_state() const = 0;
};

// torch.optim.AdamW with the default betas and epsilon, as a fused kernel. With weight_decay 0, it
// equals torch.optim.Adam.
std::unique_ptr<Optimizer> make_adamw(std::vector<at::Tensor> weights, double weight_decay);

// The Adafactor of transformers, with an external learning rate. It has no momentum and factors the
// second moment of a matrix into rows and columns, so its state is very small.
std::unique_ptr<Optimizer> make_adafactor(std::vector<at::Tensor> weights, double weight_decay);

using OptimizerFactory = std::function<std::unique_ptr<Optimizer>(std::vector<at::Tensor> weights)>;

// Multiplies each tensor's learning rate by its root mean square at the time of this call. T5's
// tensors differ in scale by a factor of 100, so no single learning rate trains them all from
// scratch.
std::unique_ptr<Optimizer> make_parameter_scaled_optimizer(const std::vector<at::Tensor>& weights,
                                                           const OptimizerFactory& make_optimizer);

}  // namespace buntai::train
