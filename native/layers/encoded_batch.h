#pragma once
#include "core/branch.h"
#include "core/sequences.h"
#include "layers/stack.h"

namespace buntai::layers {

// The encoder output of a batch of sources, with the decoder's KV cache and the position of each
// row.
class EncodedBatch {
 public:
  // embeddings: [source tokens, hidden_size].
  // cache_capacities: the KV cache capacity of each row, in tokens. Every source has the same
  // number of consecutive rows. If it is empty, each source has one row, there is no cache, and
  // `decode` is called once with complete sequences.
  EncodedBatch(const Stack& encoder, const Stack& decoder, const core::Sequences& sources,
               const at::Tensor& embeddings, std::span<const int32_t> cache_capacities,
               kernels::ForwardContext& context);

  // [source tokens, hidden_size]
  const at::Tensor& encoder_output() const { return state_.encoder_output; }
  int32_t get_row_count() const { return static_cast<int32_t>(sequence_lengths_.size()); }
  int32_t get_source_index(int32_t row) const {
    return row / (get_row_count() / source_ranges_.size());
  }
  // The rows of a source in encoder_output().
  kernels::RowRange get_source_rows(int32_t source_index) const {
    return source_ranges_[source_index];
  }
  // The number of tokens that the decoder has consumed in `row`.
  int32_t get_position(int32_t row) const { return sequence_lengths_[row]; }

  // Runs the decoder on `tokens[i]` in row `rows[i]`. embeddings: [tokens, hidden_size]; the result
  // has the same shape.
  at::Tensor decode(std::span<const int32_t> rows, const core::Sequences& tokens,
                    const at::Tensor& embeddings);
  // Copies KV cache rows. No row may be both a from_row and a to_row.
  void branch_rows(std::span<const core::BeamBranch> branches);
  // Discards the last `token_count` tokens of `row`.
  void rewind_row(int32_t row, int32_t token_count) { sequence_lengths_[row] -= token_count; }
  // Replaces the source at batch_indices[i] with sources[i] and resets its rows. It must not be
  // longer than the first source at that batch index. embeddings: [source tokens, hidden_size].
  void replace_sources(std::span<const int32_t> batch_indices, const core::Sequences& sources,
                       const at::Tensor& embeddings);

 private:
  at::Tensor encode(const core::Sequences& sources, const at::Tensor& embeddings) const;

  const Stack &encoder_, &decoder_;
  kernels::ForwardContext& context_;
  std::vector<int32_t> source_offsets_;  // Encoder output rows reserved per batch index.
  std::vector<kernels::RowRange> source_ranges_;
  std::vector<int32_t> cache_offsets_;  // Each row's first cache row, then the total.
  std::vector<int32_t> sequence_lengths_;
  StackState state_;
};

}  // namespace buntai::layers
