#include "kernels/ops/top_k.h"

#include <bit>

#include "core/parallel.h"

namespace buntai::kernels {

namespace {

// The quantization error of a logit this far below the maximum, in nats, does not affect scores.
constexpr float kExactLogitMargin = 7;

// Recomputes in full precision every int8 logit estimate of `row` that could be among the top `k`,
// so that the selection equals that of exact logits. `top_tokens` is scratch space.
void refine_logits(const Logits& logits, int64_t row, float* values, simd::ScoredToken* top_tokens,
                   int64_t k) {
  const auto& kernel_table = simd::get_kernel_table();
  const Weight& lm_head = *logits.lm_head;
  const int64_t vocabulary_size = lm_head.tensor.size(0), hidden_size = lm_head.tensor.size(1);
  const float* input = logits.input.const_data_ptr<float>() + row * hidden_size;
  const float* packed_input = logits.packed_input.const_data_ptr<float>() + row * hidden_size;
  const float mean_logit =
      kernel_table.dot(input, lm_head.channel_mean.const_data_ptr<float>(), hidden_size);
  std::vector<float> float_weights;
  auto compute_exact_logit = [&](int64_t id) {
    if (lm_head.tensor.scalar_type() == at::kFloat)
      return kernel_table.dot(input, lm_head.tensor.const_data_ptr<float>() + id * hidden_size,
                              hidden_size) -
             mean_logit;
    const auto* weights = lm_head.tensor.const_data_ptr<c10::BFloat16>() + id * hidden_size;
    float_weights.assign(weights, weights + hidden_size);
    return kernel_table.dot(input, float_weights.data(), hidden_size) - mean_logit;
  };

  kernel_table.select_top_logits(values, vocabulary_size, top_tokens, k);
  simd::LogitEstimates estimates{
      .logits = values,
      .error_bounds = lm_head.error_bounds.const_data_ptr<float>(),
      .input_norm = std::sqrt(kernel_table.dot(packed_input, packed_input, hidden_size)),
      .top_k_threshold = INFINITY,
      .estimate_threshold = top_tokens[0].log_probability - kExactLogitMargin,
  };
  for (const auto& [id, estimate] : std::span(top_tokens, k))
    estimates.top_k_threshold = std::min(
        estimates.top_k_threshold, std::isfinite(estimate) ? compute_exact_logit(id) : estimate);
  for (int64_t id = 0;
       (id = kernel_table.find_next_candidate(estimates, id, vocabulary_size)) < vocabulary_size;
       ++id)
    values[id] = compute_exact_logit(id);
}

}  // namespace

std::vector<simd::ScoredToken> select_top_k(const Logits& logits,
                                            std::span<const int32_t> banned_ids, int64_t k,
                                            const ForwardContext& context) {
  const int64_t row_count = logits.values.size(0), vocabulary_size = logits.values.size(1);
  std::vector<simd::ScoredToken> top_tokens(row_count * k);
  if (context.use_aten_ops) {
    if (!banned_ids.empty())
      logits.values.index_fill_(1, core::make_index_tensor(banned_ids, context.device), -INFINITY);
    const auto log_probabilities = logits.values.log_softmax(1);
    const auto [values, indices] =
        k == 1 ? log_probabilities.max(1, /*keepdim=*/true) : log_probabilities.topk(k);
    // The only device synchronization of a decoding step.
    const auto host_pairs = at::stack({indices.to(at::kInt), values.view(at::kInt)}, 2).cpu();
    const int32_t* pairs = host_pairs.const_data_ptr<int32_t>();
    for (size_t index = 0; index < top_tokens.size(); ++index)
      top_tokens[index] = {pairs[2 * index], std::bit_cast<float>(pairs[2 * index + 1])};
  } else {
    core::require(std::ranges::all_of(banned_ids,
                                      [=](int32_t id) { return id >= 0 && id < vocabulary_size; }),
                  "every banned id to be in [0, vocabulary_size)");
    const auto contiguous = logits.values.contiguous();
    core::for_each_row(row_count, vocabulary_size, [&](int64_t row) {
      float* values = contiguous.data_ptr<float>() + row * vocabulary_size;
      simd::ScoredToken* row_top_tokens = &top_tokens[row * k];
      for (const int32_t id : banned_ids) values[id] = -INFINITY;
      if (logits.lm_head) refine_logits(logits, row, values, row_top_tokens, k);
      simd::get_kernel_table().select_top_k(values, vocabulary_size, row_top_tokens, k);
    });
  }
  for (int64_t row = 0; row < row_count; ++row) {
    if (!std::isfinite(top_tokens[row * k].log_probability)) {
      throw core::Error("CORRUPT_MODEL",
                        "The model produced no finite log-probability in a decoding step, so its "
                        "weights are invalid. Train it again.");
    }
  }
  return top_tokens;
}

}  // namespace buntai::kernels
