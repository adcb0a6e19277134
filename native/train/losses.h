#pragma once
#include "core/cycle.h"
#include "models/encoder_decoder.h"

namespace buntai::train {

// Returns [target tokens, target_vocabulary_size]. `embedding_deltas` is as in
// models::EncoderDecoder::encode.
at::Tensor compute_teacher_forced_logits(models::EncoderDecoder& model,
                                         const core::EncodedPairs& batch,
                                         kernels::ForwardContext& context,
                                         const at::Tensor& embedding_deltas = {});

// Returns the mean cross-entropy per target token.
at::Tensor compute_token_loss(const at::Tensor& logits, const core::Sequences& targets,
                              const kernels::ForwardContext& context, double label_smoothing = 0);

// The cycle-consistency loss: the mean cross-entropy of `reverse_model` reconstructing the
// sentences that `forward_model` rewrote.
//
// For each generated token, `reverse_model` receives the expected embedding under the distribution
// of `forward_model` at that step, so the loss is differentiable in both models.
// `forward_gradient_scale` scales the gradient into `forward_model`. If it is 0, `reverse_model`
// receives the discrete tokens and `forward_model` does not run, which is back-translation.
at::Tensor compute_cycle_loss(models::EncoderDecoder& forward_model,
                              models::EncoderDecoder& reverse_model, const core::CycleBatch& cycle,
                              double forward_gradient_scale, kernels::ForwardContext& context);

}  // namespace buntai::train
