#include "kernels/ops/activation.h"

#include <numbers>

#include "core/parallel.h"

namespace buntai::kernels {
namespace {

// 1 + tanh(u) = 2 * sigmoid(2 * u), and for GELU u = sqrt(2 / pi) * (x + 0.044715 * x^3).
simd::SwishCoefficients get_swish_coefficients(Activation activation) {
  constexpr float kGeluScale = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return activation == Activation::kSilu
             ? simd::SwishCoefficients{1, 0}
             : simd::SwishCoefficients{kGeluScale, kGeluScale * 0.044715f};
}

at::Tensor compute_fused_gate(Activation activation, const at::Tensor& input) {
  const int64_t row_size = input.size(1) / 2;
  auto result = at::empty({input.size(0), row_size}, at::kFloat);
  const float* input_data = input.const_data_ptr<float>();
  float* output_data = result.data_ptr<float>();
  core::for_each_row(input.size(0), row_size, [&](int64_t row) {
    simd::get_kernel_table().gated_activation(get_swish_coefficients(activation),
                                              input_data + 2 * row * row_size, row_size,
                                              output_data + row * row_size);
  });
  return result;
}

struct FusedGate : torch::autograd::Function<FusedGate> {
  static at::Tensor forward(torch::autograd::AutogradContext* ctx, const at::Tensor& input,
                            Activation activation) {
    ctx->save_for_backward({input});
    ctx->saved_data["activation"] = static_cast<int64_t>(activation);
    return compute_fused_gate(activation, input);
  }

  static torch::autograd::variable_list backward(torch::autograd::AutogradContext* ctx,
                                                 torch::autograd::variable_list grad_outputs) {
    const auto input = ctx->get_saved_variables()[0], grad_output = grad_outputs[0].contiguous();
    const auto coefficients =
        get_swish_coefficients(static_cast<Activation>(ctx->saved_data["activation"].toInt()));
    const int64_t row_size = grad_output.size(1);
    auto grad_input = at::empty_like(input);
    core::for_each_row(input.size(0), row_size, [&](int64_t row) {
      simd::get_kernel_table().gated_activation_backward(
          coefficients, input.const_data_ptr<float>() + 2 * row * row_size, row_size,
          grad_output.const_data_ptr<float>() + row * row_size,
          grad_input.data_ptr<float>() + 2 * row * row_size);
    });
    return {grad_input, at::Tensor()};
  }
};

}  // namespace

at::Tensor apply_activation(Activation activation, at::Tensor input) {
  if (activation == Activation::kRelu) return input.relu_();
  if (activation == Activation::kSilu) return at::silu(input);
  return at::gelu(input, activation == Activation::kGeluTanh ? "tanh" : "none");
}

at::Tensor gated_activation(Activation activation, const at::Tensor& input,
                            const ForwardContext& context) {
  if (context.use_aten_ops || activation == Activation::kRelu || activation == Activation::kGelu) {
    const auto halves = input.chunk(2, 1);
    return apply_activation(activation, halves[0].clone()) * halves[1];
  }
  return context.is_decoding ? compute_fused_gate(activation, input.contiguous())
                             : FusedGate::apply(input.contiguous(), activation);
}

}  // namespace buntai::kernels
