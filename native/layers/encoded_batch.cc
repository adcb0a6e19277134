#include "layers/encoded_batch.h"

#include "core/caching_allocator.h"
#include "core/error.h"
#include "kernels/graph_cache.h"
#include "kernels/ops/scatter_rows.h"

namespace buntai::layers {
namespace {

kernels::RowRange get_row_range(const std::vector<int32_t>& offsets, size_t index) {
  return {offsets[index], offsets[index + 1] - offsets[index]};
}

}  // namespace

EncodedBatch::EncodedBatch(const Stack& encoder, const Stack& decoder,
                           const core::Sequences& sources, const at::Tensor& embeddings,
                           std::span<const int32_t> cache_capacities,
                           kernels::ForwardContext& context)
    : encoder_(encoder),
      decoder_(decoder),
      context_(context),
      source_offsets_(sources.offsets),
      cache_offsets_{0},
      sequence_lengths_(cache_capacities.empty() ? sources.size() : cache_capacities.size()) {
  for (int32_t index = 0; index < sources.size(); ++index)
    source_ranges_.push_back(get_row_range(sources.offsets, index));
  state_.encoder_output = encode(sources, embeddings);
  state_.self_layout.is_causal = true;

  if (cache_capacities.empty()) return;
  for (const int32_t capacity : cache_capacities)
    cache_offsets_.push_back(cache_offsets_.back() + capacity);
  state_.self_layout.is_incremental = state_.cross_layout.is_incremental = true;
  const int64_t layer_count = decoder.config().layer_count,
                cache_row_count = cache_offsets_.back() + 1;
  const int64_t key_value_size = 2 * decoder.config().layer.get_attention_size();
  for (int64_t layer = 0; layer < layer_count; ++layer)
    state_.cross_key_values.push_back(decoder.project_key_values(layer, encoder_output(), context));
  if (context.graph_cache) {
    for (int64_t layer = 0; layer < layer_count; ++layer) {
      const auto projected = state_.cross_key_values[layer];
      state_.cross_key_values[layer] = context.graph_cache->get_static_buffer(
          2 * layer, sources.get_token_count(), key_value_size);
      state_.cross_key_values[layer].narrow(0, 0, sources.get_token_count()).copy_(projected);
      state_.kv_caches.push_back(
          {context.graph_cache->get_static_buffer(2 * layer + 1, cache_row_count, key_value_size),
           {}});
    }
    return;
  }
  const auto cache =
      at::empty({layer_count, cache_row_count, key_value_size}, encoder_output().options());
  if (cache.is_cpu()) core::disable_huge_pages(cache.data_ptr(), cache.nbytes());
  for (const auto& layer_cache : cache.unbind()) state_.kv_caches.push_back({layer_cache, {}});
}

at::Tensor EncodedBatch::encode(const core::Sequences& sources,
                                const at::Tensor& embeddings) const {
  StackState encoder_state;
  for (int32_t row = 0; row < sources.size(); ++row) {
    encoder_state.self_layout.spans.push_back(
        {get_row_range(sources.offsets, row), get_row_range(sources.offsets, row)});
  }
  return encoder_.forward(embeddings, encoder_state, context_);
}

void EncodedBatch::replace_sources(std::span<const int32_t> batch_indices,
                                   const core::Sequences& sources, const at::Tensor& embeddings) {
  const int32_t rows_per_source = get_row_count() / source_ranges_.size();
  std::vector<int32_t> row_indices;
  for (int32_t index = 0; index < sources.size(); ++index) {
    const int32_t batch_index = batch_indices[index], length = sources.get_length(index);
    core::require(length <= get_row_range(source_offsets_, batch_index).count,
                  "a replacement source to be no longer than the first source at its batch index");
    source_ranges_[batch_index].count = length;
    for (int32_t token = 0; token < length; ++token)
      row_indices.push_back(source_ranges_[batch_index].begin + token);
    std::fill_n(sequence_lengths_.begin() + batch_index * rows_per_source, rows_per_source, 0);
  }
  const auto index_tensor = core::make_index_tensor(row_indices, context_.device);
  const auto new_encoder_output = encode(sources, embeddings);
  kernels::scatter_rows(state_.encoder_output, index_tensor, new_encoder_output, context_);
  for (size_t layer = 0; layer < state_.cross_key_values.size(); ++layer)
    kernels::scatter_rows(state_.cross_key_values[layer], index_tensor,
                          decoder_.project_key_values(layer, new_encoder_output, context_),
                          context_);
}

at::Tensor EncodedBatch::decode(std::span<const int32_t> rows, const core::Sequences& tokens,
                                const at::Tensor& embeddings) {
  state_.self_layout.spans.clear();
  state_.cross_layout.spans.clear();
  std::vector<int32_t> row_indices;
  for (size_t index = 0; index < rows.size(); ++index) {
    const int32_t row = rows[index];
    const kernels::RowRange queries = get_row_range(tokens.offsets, index);
    kernels::RowRange keys = queries;
    if (!state_.kv_caches.empty()) {
      keys = {cache_offsets_[row], sequence_lengths_[row] + queries.count};
      core::require(keys.count <= get_row_range(cache_offsets_, row).count,
                    "the sequence length of a row to be within its KV cache capacity");
      for (int32_t position = sequence_lengths_[row]; position < keys.count; ++position)
        row_indices.push_back(keys.begin + position);
    }
    sequence_lengths_[row] += queries.count;
    state_.self_layout.spans.push_back({queries, keys});
    if (index > 0 && get_source_index(rows[index - 1]) == get_source_index(row)) {
      state_.cross_layout.spans.back().queries.count += queries.count;
    } else {
      state_.cross_layout.spans.push_back({queries, source_ranges_[get_source_index(row)]});
    }
  }
  const auto write_indices = core::make_index_tensor(row_indices, context_.device);
  for (auto& cache : state_.kv_caches) cache.write_indices = write_indices;
  return decoder_.forward(embeddings, state_, context_);
}

void EncodedBatch::branch_rows(std::span<const core::BeamBranch> branches) {
  if (branches.empty()) return;
  std::vector<int32_t> from_indices, to_indices;
  for (const auto [from_row, to_row] : branches) {
    sequence_lengths_[to_row] = sequence_lengths_[from_row];
    for (int32_t position = 0; position < sequence_lengths_[from_row]; ++position) {
      from_indices.push_back(cache_offsets_[from_row] + position);
      to_indices.push_back(cache_offsets_[to_row] + position);
    }
  }
  const auto from_tensor = core::make_index_tensor(from_indices, context_.device);
  const auto to_tensor = core::make_index_tensor(to_indices, context_.device);
  for (auto& cache : state_.kv_caches)
    kernels::scatter_rows(cache.key_values, to_tensor,
                          cache.key_values.index_select(0, from_tensor), context_);
}

}  // namespace buntai::layers
