#include "train/losses.h"

#include <numeric>

#include "core/error.h"
#include "core/token_ids.h"
#include "kernels/ops/cross_entropy.h"

namespace buntai::train {
namespace {

// Returns the expected embeddings minus those of the generated tokens:
// [tokens of backward.sources, hidden_size].
// probability_deltas: [tokens of forward.targets, target_vocabulary_size], the probabilities minus
// the one-hot generated tokens.
// embeddings: [source_vocabulary_size, hidden_size].
at::Tensor compute_embedding_deltas(const at::Tensor& probability_deltas,
                                    const at::Tensor& embeddings, const core::CycleBatch& cycle) {
  const auto& [forward, backward, alignments, id_map] = cycle;
  const auto device = embeddings.device();
  const int64_t local_id_count = alignments.column_count - 1;
  std::vector<int32_t> target_indices, source_indices, local_ids;
  for (int32_t row = 0; row < alignments.size(); ++row) {
    for (int32_t target_index = alignments.offsets[row]; target_index < alignments.offsets[row + 1];
         ++target_index) {
      const auto alignment_entry =
          alignments.values.begin() + target_index * alignments.column_count;
      if (*alignment_entry == core::CycleBatch::kNone) continue;
      target_indices.push_back(target_index);
      source_indices.push_back(backward.sources.offsets[row] + *alignment_entry);
      local_ids.insert(local_ids.end(), alignment_entry + 1,
                       alignment_entry + alignments.column_count);
    }
  }
  const auto aligned_deltas =
      probability_deltas.index_select(0, core::make_index_tensor(target_indices, device));
  const auto shared_embeddings =
      id_map.empty() && local_id_count == 0
          ? embeddings
          : core::gather_rows(embeddings, core::make_index_tensor(id_map, device));
  auto embedding_deltas = at::matmul(aligned_deltas.slice(1, local_id_count), shared_embeddings);
  if (local_id_count > 0) {
    const auto local_id_tensor = core::make_index_tensor(local_ids, device);
    const auto local_embeddings = core::gather_rows(embeddings, local_id_tensor.clamp_min(0)) *
                                  (local_id_tensor >= 0).unsqueeze(1);
    embedding_deltas =
        embedding_deltas + (aligned_deltas.slice(1, 0, local_id_count).unsqueeze(2) *
                            local_embeddings.view({-1, local_id_count, local_embeddings.size(1)}))
                               .sum(1);
  }
  return at::zeros({backward.sources.get_token_count(), embeddings.size(1)}, embeddings.options())
      .index_add(0, core::make_index_tensor(source_indices, device), embedding_deltas);
}

}  // namespace

at::Tensor compute_teacher_forced_logits(models::EncoderDecoder& model,
                                         const core::EncodedPairs& batch,
                                         kernels::ForwardContext& context,
                                         const at::Tensor& embedding_deltas) {
  core::Sequences inputs = batch.targets;
  std::shift_right(inputs.values.begin(), inputs.values.end(), 1);
  for (int32_t row = 0; row < inputs.size(); ++row)
    inputs.values[inputs.offsets[row]] = core::kBosId;
  std::vector<int32_t> rows(inputs.size());
  std::iota(rows.begin(), rows.end(), 0);
  return model.encode(batch.sources, {}, context, embedding_deltas)->forward(rows, inputs).values;
}

at::Tensor compute_token_loss(const at::Tensor& logits, const core::Sequences& targets,
                              const kernels::ForwardContext& context, double label_smoothing) {
  return kernels::cross_entropy(logits, targets.values, label_smoothing, context);
}

at::Tensor compute_cycle_loss(models::EncoderDecoder& forward_model,
                              models::EncoderDecoder& reverse_model, const core::CycleBatch& cycle,
                              double forward_gradient_scale, kernels::ForwardContext& context) {
  at::Tensor embedding_deltas;
  if (forward_gradient_scale > 0) {
    core::require(cycle.alignments.offsets == cycle.forward.targets.offsets,
                  "one alignment entry per target token of the forward pairs");
    // Disable dropout to reproduce the distributions from which the tokens were generated.
    auto no_dropout_context = context;
    no_dropout_context.dropout = 0;
    const auto probabilities =
        compute_teacher_forced_logits(forward_model, cycle.forward, no_dropout_context).softmax(1);
    const auto generated_ids =
        core::make_index_tensor(cycle.forward.targets.values, context.device).unsqueeze(1);
    const auto probability_deltas =
        at::lerp(probabilities.detach(), probabilities, forward_gradient_scale)
            .scatter_add(1, generated_ids.to(at::kLong),
                         at::full(generated_ids.sizes(), -1, probabilities.options()));
    embedding_deltas =
        compute_embedding_deltas(probability_deltas, reverse_model.get_source_embeddings(), cycle);
  }
  return compute_token_loss(
      compute_teacher_forced_logits(reverse_model, cycle.backward, context, embedding_deltas),
      cycle.backward.targets, context);
}

}  // namespace buntai::train
