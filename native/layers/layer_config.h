#pragma once
#include "kernels/ops/activation.h"

namespace buntai::layers {

// The reference implementation that a layer matches. T5 layers have no biases, use RMSNorm, and do
// not divide attention scores by sqrt(head_size). The two styles also differ in initialization.
enum class LayerStyle { kTorch, kT5 };

struct LayerConfig {
  LayerStyle style;
  int64_t hidden_size, head_count, head_size, feed_forward_size;
  float norm_epsilon = 1e-5;
  kernels::Activation activation = kernels::Activation::kRelu;
  // A gated linear unit: the activation multiplies a second projection.
  bool is_gated = false;

  // May differ from hidden_size.
  int64_t get_attention_size() const { return head_count * head_size; }
};

}  // namespace buntai::layers
