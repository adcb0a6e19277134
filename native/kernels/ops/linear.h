#pragma once
#include "kernels/weight.h"

namespace buntai::kernels {

// input: [tokens, in_features]; weight: [out_features, in_features]; bias: [out_features],
// optional. Returns [tokens, out_features].
at::Tensor linear(const at::Tensor& input, const Weight& weight,
                  const std::optional<at::Tensor>& bias, const ForwardContext& context);

// Next-token logits.
struct Logits {
  // [tokens, vocabulary_size]. A row may be shifted by a constant, which does not affect its
  // softmax.
  at::Tensor values;
  // If not null, `values` are estimates from `packed_input` and the int8 lm_head->packed. Exact
  // logits come from `input` and lm_head->tensor. Both inputs are [tokens, hidden_size].
  const Weight* lm_head = nullptr;
  at::Tensor input = {}, packed_input = {};
};

// input: [tokens, hidden_size]; lm_head: [vocabulary_size, hidden_size].
Logits compute_logits(const at::Tensor& input, const Weight& lm_head,
                      const ForwardContext& context);

}  // namespace buntai::kernels
