#include "kernels/ops/dropout.h"

#include "core/parallel.h"

namespace buntai::kernels {
namespace {

at::Tensor apply_dropout_mask(simd::DropoutMask mask, const at::Tensor& input,
                              const std::optional<at::Tensor>& residual) {
  constexpr int64_t kGrainSize = 1 << 14;
  const auto contiguous = input.contiguous();
  const auto contiguous_residual = residual ? residual->contiguous() : at::Tensor();
  auto result = at::empty_like(contiguous);
  const float* input_data = contiguous.const_data_ptr<float>();
  const float* residual_data = residual ? contiguous_residual.const_data_ptr<float>() : nullptr;
  float* output_data = result.data_ptr<float>();
  core::parallel_for(contiguous.numel(), kGrainSize, [&](int64_t begin, int64_t end) {
    simd::get_kernel_table().dropout(mask, input_data, residual_data, output_data, begin, end);
  });
  return result;
}

struct HashedDropout : torch::autograd::Function<HashedDropout> {
  static at::Tensor forward(torch::autograd::AutogradContext* ctx, const at::Tensor& input,
                            const std::optional<at::Tensor>& residual, simd::DropoutMask mask) {
    ctx->saved_data["rate"] = mask.rate;
    ctx->saved_data["seed"] = int64_t{mask.seed};
    ctx->saved_data["residual"] = residual.has_value();
    return apply_dropout_mask(mask, input, residual);
  }

  static torch::autograd::variable_list backward(torch::autograd::AutogradContext* ctx,
                                                 torch::autograd::variable_list grad_outputs) {
    auto& saved = ctx->saved_data;
    const simd::DropoutMask mask{static_cast<float>(saved["rate"].toDouble()),
                                 static_cast<uint32_t>(saved["seed"].toInt())};
    return {apply_dropout_mask(mask, grad_outputs[0], {}),
            saved["residual"].toBool() ? grad_outputs[0] : at::Tensor(), at::Tensor()};
  }
};

}  // namespace

at::Tensor dropout(const at::Tensor& input, ForwardContext& context,
                   const std::optional<at::Tensor>& residual) {
  if (context.dropout > 0 && !context.use_aten_ops) {
    return HashedDropout::apply(input, residual, context.sample_dropout_mask());
  }
  const auto dropped = context.dropout > 0 ? at::dropout(input, context.dropout, true) : input;
  return residual ? *residual + dropped : dropped;
}

}  // namespace buntai::kernels
