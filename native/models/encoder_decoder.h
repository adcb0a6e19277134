#pragma once
#include <memory>
#include <span>

#include "core/branch.h"
#include "core/sequences.h"
#include "kernels/forward_context.h"
#include "layers/parameters.h"

namespace buntai::models {

// The decoder's state for one batch of sources. Training passes complete targets in one call.
// Decoding passes one token or draft per call, and replaces finished sources with new ones.
class DecoderState {
 public:
  virtual ~DecoderState() = default;

  // Runs the decoder on `tokens[i]` in row `rows[i]`. The first token of a row is core::kBosId.
  // Returns the next-token logits, [tokens, target_vocabulary_size], with -inf for masked ids.
  virtual kernels::Logits forward(std::span<const int32_t> rows, const core::Sequences& tokens) = 0;
  // Copies the state of rows. No row may be both a from_row and a to_row.
  virtual void branch_rows(std::span<const core::BeamBranch> branches) = 0;
  // Discards the last `token_count` tokens of `row`.
  virtual void rewind_row(int32_t row, int32_t token_count) = 0;
  // See layers::EncodedBatch::replace_sources.
  virtual void replace_sources(std::span<const int32_t> batch_indices,
                               const core::Sequences& sources) = 0;
};

// The model interface that training and decoding use.
class EncoderDecoder {
 public:
  virtual ~EncoderDecoder() = default;

  // `cache_capacities` is as in layers::EncodedBatch. The model and `context` must outlive the
  // result. `embedding_deltas`, if defined, is added to the source token embeddings:
  // [source tokens, hidden_size].
  virtual std::unique_ptr<DecoderState> encode(const core::Sequences& sources,
                                               std::span<const int32_t> cache_capacities,
                                               kernels::ForwardContext& context,
                                               const at::Tensor& embedding_deltas) = 0;
  // Returns the target sequence that reproduces `source`, including the EOS token. Any subrange of
  // it is a valid decoder input.
  virtual std::vector<int32_t> get_identity_output(std::span<const int32_t> source) const = 0;
  // [source_vocabulary_size, hidden_size]
  virtual const at::Tensor& get_source_embeddings() const = 0;
};

}  // namespace buntai::models
