// The ATen path of Stack::forward, which GPUs use. Shapes are padded to buckets and every per-call
// value is a tensor input, so that it can be captured as a graph and replayed.
#include <bit>

#include "kernels/graph_cache.h"
#include "kernels/ops/padded_attention.h"
#include "layers/stack.h"

namespace buntai::layers {
namespace {

// Indices into Request::inputs. An encoder has only the first two. The last is
// KvCache::write_indices during decoding, and otherwise the encoder output.
enum InputIndex { kHidden, kSelfLayout, kCrossLayout, kCacheIndicesOrEncoderOutput };

at::Tensor pad_to_bucket(const at::Tensor& tensor) {
  return at::constant_pad_nd(
      tensor, {0, 0, 0, kernels::round_up_to_bucket(tensor.size(0)) - tensor.size(0)});
}

}  // namespace

at::Tensor Stack::forward_padded(const at::Tensor& hidden, const StackState& state,
                                 const kernels::ForwardContext& context) const {
  const int64_t token_count = hidden.size(0),
                padded_row_count = kernels::round_up_to_bucket(token_count);
  kernels::GraphCache::Request request{
      this,
      {context.use_bf16, context.is_decoding, std::bit_cast<int32_t>(context.dropout)},
      {pad_to_bucket(hidden)},
      {}};
  auto add_layout_input = [&](const kernels::AttentionLayout& layout) {
    const auto sizes = kernels::get_padded_sizes(layout);
    request.key.insert(request.key.end(), {sizes.span_count, sizes.query_length, sizes.key_length});
    request.inputs.push_back(
        core::make_index_tensor(serialize_layout(layout, sizes, padded_row_count), context.device));
    return sizes;
  };
  const auto self_sizes = add_layout_input(state.self_layout);
  const auto cross_sizes =
      config_.has_cross_attention ? add_layout_input(state.cross_layout) : kernels::PaddedSizes{};
  StackState static_state{.self_layout = {.spans = {}, .is_causal = state.self_layout.is_causal}};
  if (!state.kv_caches.empty()) {
    // Padding tokens write to the last row of the cache, which belongs to no sequence.
    const auto& [cache, write_indices] = state.kv_caches[0];
    request.inputs.push_back(
        at::constant_pad_nd(write_indices, {0, padded_row_count - token_count}, cache.size(0) - 1));
    static_state.cross_key_values = state.cross_key_values;
    static_state.kv_caches = state.kv_caches;
  } else if (config_.has_cross_attention) {
    request.inputs.push_back(pad_to_bucket(state.encoder_output));
  }

  request.compute = [this, static_state, self_sizes, cross_sizes,
                     context](const kernels::GraphCache::TensorVector& inputs) {
    auto local_state = static_state;
    auto local_context = context;
    if (relative_bias_) local_state.bias = relative_bias_->get_bias_by_distance();
    const kernels::PaddedLayout padded_self_layout(
        inputs[kSelfLayout], self_sizes, local_state.self_layout.is_causal, local_state.bias);
    local_state.self_layout.padded = &padded_self_layout;
    std::optional<kernels::PaddedLayout> padded_cross_layout;
    if (config_.has_cross_attention) {
      local_state.cross_layout.padded =
          &padded_cross_layout.emplace(inputs[kCrossLayout], cross_sizes, false, std::nullopt);
      if (local_state.kv_caches.empty())
        local_state.encoder_output = inputs[kCacheIndicesOrEncoderOutput];
      for (auto& cache : local_state.kv_caches)
        cache.write_indices = inputs[kCacheIndicesOrEncoderOutput];
    }
    return run_layers(inputs[kHidden], local_state, local_context);
  };
  const auto output = context.graph_cache ? context.graph_cache->run(std::move(request))
                                          : request.compute(request.inputs);
  return output.narrow(0, 0, token_count);
}

}  // namespace buntai::layers
