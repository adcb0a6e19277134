#pragma once
#include <functional>

#include "core/torch.h"

namespace buntai::train {

// The gradients accumulated since the last optimizer step.
class GradientAccumulator {
 public:
  // If `use_static_addresses`, gradients are never reallocated, as captured graphs require.
  GradientAccumulator(std::vector<at::Tensor> weights, bool use_static_addresses);

  // Call before backward passes. Returns a function that rolls the gradients back to their current
  // values.
  std::function<void()> begin_accumulation();
  // Requires begin_accumulation. Returns one gradient per weight, contiguous because the fused
  // optimizer ignores strides. They may be overwritten, and are valid until clear().
  std::vector<at::Tensor> get_gradients() const;
  void clear() noexcept;

 private:
  void initialize_gradients();

  std::vector<at::Tensor> weights_;
  bool use_static_addresses_;
  bool is_empty_ = true;
};

}  // namespace buntai::train
