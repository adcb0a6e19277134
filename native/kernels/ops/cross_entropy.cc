#include "kernels/ops/cross_entropy.h"

#include "core/parallel.h"

namespace buntai::kernels {
namespace {

// Fused log-softmax and NLL loss. It writes one tensor of the size of the logits, where ATen's
// operators write three.
struct CrossEntropy : torch::autograd::Function<CrossEntropy> {
  static at::Tensor forward(torch::autograd::AutogradContext* ctx, const at::Tensor& logits,
                            const at::Tensor& targets, float label_smoothing) {
    const int64_t row_count = logits.size(0), vocabulary_size = logits.size(1);
    auto losses = at::empty({row_count}, at::kFloat), log_sum_exps = at::empty_like(losses);
    core::for_each_row(row_count, vocabulary_size, [&](int64_t row) {
      const int32_t id = targets.const_data_ptr<int64_t>()[row];
      core::require(id >= 0 && id < vocabulary_size,
                    "every target id to be in [0, vocabulary_size)");
      losses.data_ptr<float>()[row] = simd::get_kernel_table().cross_entropy(
          logits.const_data_ptr<float>() + row * vocabulary_size, vocabulary_size,
          {id, label_smoothing}, log_sum_exps.data_ptr<float>() + row);
    });
    ctx->save_for_backward({logits, targets, log_sum_exps});
    ctx->saved_data["label_smoothing"] = label_smoothing;
    return losses.mean();
  }

  static torch::autograd::variable_list backward(torch::autograd::AutogradContext* ctx,
                                                 torch::autograd::variable_list grad_outputs) {
    const auto saved = ctx->get_saved_variables();
    const auto &logits = saved[0], &targets = saved[1], &log_sum_exps = saved[2];
    const int64_t row_count = logits.size(0), vocabulary_size = logits.size(1);
    const float label_smoothing = ctx->saved_data["label_smoothing"].toDouble();
    const float grad_scale = grad_outputs[0].item<float>() / row_count;
    auto grad_logits = at::empty_like(logits);
    core::for_each_row(row_count, vocabulary_size, [&](int64_t row) {
      const int32_t id = targets.const_data_ptr<int64_t>()[row];
      simd::get_kernel_table().cross_entropy_backward(
          logits.const_data_ptr<float>() + row * vocabulary_size, vocabulary_size,
          {id, label_smoothing}, log_sum_exps.const_data_ptr<float>()[row], grad_scale,
          grad_logits.data_ptr<float>() + row * vocabulary_size);
    });
    return {grad_logits, at::Tensor(), at::Tensor()};
  }
};

}  // namespace

at::Tensor cross_entropy(const at::Tensor& logits, std::span<const int32_t> targets,
                         float label_smoothing, const ForwardContext& context) {
  const auto target_tensor = core::make_index_tensor(targets, logits.device());
  if (!context.use_aten_ops)
    return CrossEntropy::apply(logits.contiguous(), target_tensor, label_smoothing);
  return at::cross_entropy_loss(logits, target_tensor, {}, at::Reduction::Mean, /*ignore_index=*/-1,
                                label_smoothing);
}

}  // namespace buntai::kernels
