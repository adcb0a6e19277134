#include "kernels/ops/linear.h"

#include "core/cuda.h"

namespace buntai::kernels {
namespace {

// The two matmul backends of LinearFunction. Each operand first passes through convert_operand, or
// through convert_token_operand if it has one row per token. `multiply` returns the first
// `row_count` rows of the product.
template <core::Precision precision>
struct PackedMatmul {
  static at::Tensor convert_operand(const at::Tensor& matrix) { return matrix; }
  static at::Tensor convert_token_operand(const at::Tensor& matrix) { return matrix; }
  static at::Tensor multiply(const at::Tensor& left, const at::Tensor& right, int64_t,
                             const at::Tensor& bias = {}) {
    return PackedMatrix(right, precision).multiply(left, bias);
  }
};

struct AtenBf16Matmul {
  static at::Tensor convert_operand(const at::Tensor& matrix) { return matrix.to(at::kBFloat16); }
  // Zero-pads the rows to limit the number of distinct shapes, because oneDNN JIT-compiles a kernel
  // for each.
  static at::Tensor convert_token_operand(const at::Tensor& matrix) {
    constexpr int64_t kRowMultiple = 32;
    if (!matrix.is_cpu()) return convert_operand(matrix);
    const int64_t row_count = matrix.size(0), padding_rows = -row_count & (kRowMultiple - 1);
    auto padded = at::empty({row_count + padding_rows, matrix.size(1)},
                            matrix.options().dtype(at::kBFloat16));
    padded.narrow(0, 0, row_count).copy_(matrix);
    padded.narrow(0, row_count, padding_rows).zero_();
    return padded;
  }
  static at::Tensor multiply(const at::Tensor& left, const at::Tensor& right, int64_t row_count,
                             const at::Tensor& bias = {}) {
    // A GPU with bfloat16 instructions returns its float32 accumulators without rounding.
    const bool has_fp32_output = left.is_cuda() && core::gpu_supports_bf16(left.get_device());
    auto product = has_fp32_output ? at::mm(left, right, at::kFloat)
                                   : at::mm(left, right).narrow(0, 0, row_count).to(at::kFloat);
    return bias.defined() ? product.add_(bias) : product;
  }
};

template <class Matmul>
struct LinearFunction : torch::autograd::Function<LinearFunction<Matmul>> {
  static at::Tensor forward(torch::autograd::AutogradContext* ctx, const at::Tensor& input,
                            const at::Tensor& weight, const std::optional<at::Tensor>& bias) {
    const auto left = Matmul::convert_token_operand(input), right = Matmul::convert_operand(weight);
    // The input is needed only for the weight's gradient, so it is not saved for a frozen weight.
    ctx->save_for_backward({weight.requires_grad() ? left : at::Tensor(), right});
    ctx->saved_data["bias"] = bias.has_value();
    return Matmul::multiply(left, right.t(), input.size(0), bias.value_or(at::Tensor()));
  }

  static torch::autograd::variable_list backward(torch::autograd::AutogradContext* ctx,
                                                 torch::autograd::variable_list grad_outputs) {
    const auto saved = ctx->get_saved_variables();
    const auto &input = saved[0], &weight = saved[1],
               grad_output = Matmul::convert_token_operand(grad_outputs[0]);
    return {
        Matmul::multiply(grad_output, weight, grad_outputs[0].size(0)),
        input.defined() ? Matmul::multiply(grad_output.t(), input, weight.size(0)) : at::Tensor(),
        ctx->saved_data["bias"].toBool() ? grad_outputs[0].sum(0) : at::Tensor()};
  }
};

}  // namespace

at::Tensor linear(const at::Tensor& input, const Weight& weight,
                  const std::optional<at::Tensor>& bias, const ForwardContext& context) {
  if (context.is_decoding && weight.packed) {
    return weight.packed->multiply(input, bias.value_or(at::Tensor()));
  }
  if (weight.tensor.scalar_type() == at::kBFloat16) {
    return AtenBf16Matmul::multiply(AtenBf16Matmul::convert_token_operand(input), weight.tensor.t(),
                                    input.size(0), bias.value_or(at::Tensor()));
  }
  if (context.use_bf16) {
    return !context.use_aten_ops && simd::get_kernel_table().has_bf16_dot
               ? LinearFunction<PackedMatmul<core::Precision::kBf16>>::apply(input, weight.tensor,
                                                                             bias)
               : LinearFunction<AtenBf16Matmul>::apply(input, weight.tensor, bias);
  }
  // Training must be deterministic, so its kernel is never selected by a timing measurement.
  if (context.use_aten_ops || context.is_decoding || !is_packed_matmul_known_faster()) {
    return at::linear(input, weight.tensor, bias);
  }
  return LinearFunction<PackedMatmul<core::Precision::kFp32>>::apply(input, weight.tensor, bias);
}

Logits compute_logits(const at::Tensor& input, const Weight& lm_head,
                      const ForwardContext& context) {
  if (!context.is_decoding || !lm_head.channel_scale.defined())
    return {linear(input, lm_head, {}, context)};
  const auto scaled_input = input * lm_head.channel_scale;
  return {lm_head.packed->multiply(scaled_input),
          lm_head.error_bounds.defined() ? &lm_head : nullptr, input, scaled_input};
}

}  // namespace buntai::kernels
