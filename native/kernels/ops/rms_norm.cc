#include "kernels/ops/rms_norm.h"

#include "core/parallel.h"

namespace buntai::kernels {
namespace {

at::Tensor compute_rms_norm(const at::Tensor& input, const at::Tensor& weight, float epsilon) {
  const int64_t row_size = input.size(1);
  auto result = at::empty_like(input);
  const float *input_data = input.const_data_ptr<float>(),
              *weight_data = weight.const_data_ptr<float>();
  float* output_data = result.data_ptr<float>();
  core::for_each_row(input.size(0), row_size, [&](int64_t row) {
    simd::get_kernel_table().rms_norm(input_data + row * row_size, weight_data, epsilon, row_size,
                                      output_data + row * row_size);
  });
  return result;
}

struct RmsNorm : torch::autograd::Function<RmsNorm> {
  static at::Tensor forward(torch::autograd::AutogradContext* ctx, const at::Tensor& input,
                            const at::Tensor& weight, float epsilon) {
    ctx->save_for_backward({input, weight});
    ctx->saved_data["epsilon"] = epsilon;
    return compute_rms_norm(input, weight, epsilon);
  }

  static torch::autograd::variable_list backward(torch::autograd::AutogradContext* ctx,
                                                 torch::autograd::variable_list grad_outputs) {
    constexpr int64_t kBlockRows = 32;
    const auto saved = ctx->get_saved_variables();
    const auto grad_output = grad_outputs[0].contiguous();
    const float epsilon = ctx->saved_data["epsilon"].toDouble();
    const int64_t row_count = grad_output.size(0), row_size = grad_output.size(1);
    auto grad_input = at::empty_like(grad_output);
    // One row per block of tokens, summed afterwards in a fixed order for determinism.
    auto grad_weight = at::zeros({(row_count + kBlockRows - 1) / kBlockRows, row_size}, at::kFloat);
    core::for_each_row(grad_weight.size(0), kBlockRows * row_size, [&](int64_t block) {
      for (int64_t row = block * kBlockRows; row < std::min(row_count, (block + 1) * kBlockRows);
           ++row) {
        simd::get_kernel_table().rms_norm_backward(
            saved[0].const_data_ptr<float>() + row * row_size, saved[1].const_data_ptr<float>(),
            epsilon, row_size, grad_output.const_data_ptr<float>() + row * row_size,
            grad_input.data_ptr<float>() + row * row_size,
            grad_weight.data_ptr<float>() + block * row_size);
      }
    });
    return {grad_input, grad_weight.sum(0), at::Tensor()};
  }
};

}  // namespace

at::Tensor rms_norm(const at::Tensor& input, const at::Tensor& weight, float epsilon,
                    const ForwardContext& context) {
  if (context.use_aten_ops) return at::rms_norm(input, weight.sizes(), weight, epsilon);
  return context.is_decoding ? compute_rms_norm(input.contiguous(), weight, epsilon)
                             : RmsNorm::apply(input.contiguous(), weight, epsilon);
}

}  // namespace buntai::kernels
