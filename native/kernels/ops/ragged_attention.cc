#include "core/parallel.h"
#include "kernels/ops/attention.h"

namespace buntai::kernels {
namespace {

// The non-tensor arguments of a call, saved for the backward pass.
struct AttentionConfig : torch::CustomClassHolder {
  AttentionConfig(AttentionLayout layout, int64_t head_count, float scale, simd::DropoutMask mask)
      : layout(std::move(layout)), head_count(head_count), scale(scale), mask(mask) {}
  AttentionLayout layout;
  int64_t head_count;
  float scale;
  simd::DropoutMask mask;
};

// Addresses one head's columns in a [tokens, head_count * head_size] tensor.
template <class Pointer>
struct HeadView {
  HeadView(const at::Tensor& tensor, int64_t head_count)
      : data(static_cast<Pointer>(tensor.data_ptr())),
        stride(tensor.stride(0)),
        head_size(tensor.size(1) / head_count) {
    core::require(tensor.stride(1) == 1, "tensor.stride(1) to be 1");
  }
  Pointer get_data(RowRange rows, int64_t head) const {
    return data + rows.begin * stride + head * head_size;
  }

  Pointer data;
  int64_t stride, head_size;
};

// Calls `visit(task, span, head_index, head, scratch)` for each head of each span, in parallel.
void for_each_head(const AttentionConfig& config, const torch::autograd::variable_list& inputs,
                   auto visit) {
  const HeadView<const float*> query(inputs[0], config.head_count),
      key(inputs[1], config.head_count), value(inputs[2], config.head_count);
  const float* bias = inputs[3].defined() ? inputs[3].const_data_ptr<float>() : nullptr;
  const int64_t distance_count = bias ? inputs[3].size(1) : 0;
  const auto& spans = config.layout.spans;
  constexpr int64_t kMinParallelMultiplyAdds = 1 << 14;
  const int64_t grain_size =
      kMinParallelMultiplyAdds / (spans[0].queries.count * spans[0].keys.count * query.head_size);
  core::parallel_for(
      std::ssize(spans) * config.head_count, grain_size, [&](int64_t begin, int64_t end) {
        std::vector<float> scratch;
        for (int64_t task = begin; task < end; ++task) {
          const AttentionSpan& span = spans[task / config.head_count];
          const int64_t head_index = task % config.head_count;
          const simd::AttentionHead head{
              .query_count = span.queries.count,
              .key_count = span.keys.count,
              .head_size = query.head_size,
              .query = {query.get_data(span.queries, head_index), query.stride},
              .key = {key.get_data(span.keys, head_index), key.stride},
              .value = {value.get_data(span.keys, head_index), value.stride},
              .scale = config.scale,
              .is_causal = config.layout.is_causal,
              .is_incremental = config.layout.is_incremental,
              .bias = bias ? bias + head_index * distance_count : nullptr,
              .max_distance = distance_count / 2,
              // An odd multiplier gives each task a distinct seed.
              .dropout = {config.mask.rate,
                          config.mask.seed + static_cast<uint32_t>(task) * 0x2545F491u},
          };
          if (std::ssize(scratch) < get_scratch_size(head)) scratch.resize(get_scratch_size(head));
          visit(task, span, head_index, head, scratch.data());
        }
      });
}

at::Tensor compute_ragged_attention(const AttentionConfig& config,
                                    const torch::autograd::variable_list& inputs) {
  auto result = at::empty(inputs[0].sizes(), at::kFloat);
  const HeadView<float*> out(result, config.head_count);
  for_each_head(config, inputs,
                [&](int64_t, auto& span, int64_t head_index, auto& head, float* scratch) {
                  simd::get_kernel_table().compute_attention(
                      head, out.get_data(span.queries, head_index), out.stride, scratch);
                });
  return result;
}

struct RaggedAttention : torch::autograd::Function<RaggedAttention> {
  static at::Tensor forward(torch::autograd::AutogradContext* ctx, const at::Tensor& query,
                            const at::Tensor& key, const at::Tensor& value,
                            const std::optional<at::Tensor>& bias, const AttentionConfig& config) {
    const torch::autograd::variable_list inputs{query, key, value, bias.value_or(at::Tensor())};
    ctx->save_for_backward(inputs);
    ctx->saved_data["config"] =
        c10::IValue::make_capsule(c10::make_intrusive<AttentionConfig>(config));
    return compute_ragged_attention(config, inputs);
  }

  static torch::autograd::variable_list backward(torch::autograd::AutogradContext* ctx,
                                                 torch::autograd::variable_list grad_outputs) {
    const auto inputs = ctx->get_saved_variables();
    const auto& config =
        static_cast<const AttentionConfig&>(*ctx->saved_data["config"].toCapsule());
    const int64_t span_count = std::ssize(config.layout.spans);
    const int64_t distance_count = inputs[3].defined() ? inputs[3].size(1) : 0;
    const auto grad_output = grad_outputs[0].contiguous();
    auto grad_query = at::empty(inputs[0].sizes(), at::kFloat);
    auto grad_key = at::zeros(inputs[1].sizes(), at::kFloat), grad_value = at::zeros_like(grad_key);
    // One row per task, summed afterwards in a fixed order for determinism.
    auto grad_bias = at::zeros({span_count, config.head_count, distance_count}, at::kFloat);

    const HeadView<float*> grad_output_view(grad_output, config.head_count),
        grad_query_view(grad_query, config.head_count), grad_key_view(grad_key, config.head_count),
        grad_value_view(grad_value, config.head_count);
    float* grad_bias_data = grad_bias.data_ptr<float>();
    for_each_head(
        config, inputs,
        [&](int64_t task, auto& span, int64_t head_index, auto& head, float* scratch) {
          const simd::AttentionHeadGradients head_gradients{
              {grad_output_view.get_data(span.queries, head_index), grad_output_view.stride},
              grad_query_view.get_data(span.queries, head_index),
              grad_key_view.get_data(span.keys, head_index),
              grad_value_view.get_data(span.keys, head_index),
              grad_bias_data + task * distance_count,
              grad_query_view.stride};
          simd::get_kernel_table().compute_attention_backward(head, head_gradients, scratch);
        });
    return {grad_query, grad_key, grad_value, distance_count > 0 ? grad_bias.sum(0) : at::Tensor(),
            at::Tensor()};
  }
};

}  // namespace

at::Tensor ragged_attention(const AttentionInput& input, const AttentionLayout& layout,
                            ForwardContext& context) {
  const AttentionConfig config(layout, input.head_count, input.scale,
                               context.sample_dropout_mask());
  if (context.is_decoding) {
    return compute_ragged_attention(
        config, {input.query, input.key, input.value, input.bias.value_or(at::Tensor())});
  }
  return RaggedAttention::apply(input.query, input.key, input.value, input.bias, config);
}

}  // namespace buntai::kernels
