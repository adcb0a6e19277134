#include "decode/search.h"

#include <numeric>

#include "core/device_config.h"
#include "core/out_of_memory.h"
#include "core/parallel.h"
#include "decode/source_queue.h"
#include "decode/strategies.h"
#include "kernels/graph_cache.h"
#include "kernels/ops/top_k.h"

namespace buntai::decode {
namespace {

// The finished hypotheses of each source, by descending score.
using HypothesesBySource = std::vector<std::vector<Hypothesis>>;

// KV cache entries past the end of an output are never written, so a high SearchOptions::max_tokens
// uses no resident memory.
constexpr int32_t kMaxBatchCacheTokens = 1 << 14;
constexpr int32_t kGpuBatchRows = 512;

// Enough rows to make a thread's matmuls compute-bound and, for a small hidden_size, to amortize
// the per-call overhead. More rows would only evict their keys from the CPU cache.
int32_t get_rows_per_thread(int64_t hidden_size) { return hidden_size < 192 ? 192 : 36; }

// The token count up to which a forward pass is bound by reading the weights. See
// choose_draft_lengths.
float get_memory_bound_rows(const kernels::ForwardContext& context) {
  if (!context.device.is_cpu()) return 1024;
  return context.precision == core::Precision::kFp32 ? 10 : 6;
}

// Decodes batches from the queue, either on one thread or with intra-op parallelism on all threads.
class DecodeWorker {
 public:
  struct SharedState {
    const DecodingModel& model;
    const core::Sequences& sources;
    const SearchOptions& options;
    const core::CancellationToken& cancellation;
    SourceQueue& queue;
    HypothesesBySource& results;
  };

  explicit DecodeWorker(const SharedState& shared)
      : shared_(shared),
        context_(shared.model.context),
        acceptance_stats_(shared.model.acceptance_stats) {}

  const AcceptanceStats& acceptance_stats() const { return acceptance_stats_; }

  void run(std::vector<int32_t> source_indices) {
    const c10::InferenceMode inference_mode;
    for (; !source_indices.empty(); source_indices = shared_.queue.take_batches(1)[0])
      search_batch(source_indices);
  }

 private:
  int32_t get_max_length(int32_t source_index) const {
    return shared_.options.max_tokens.value_or(
        get_default_max_length(shared_.sources.get_length(source_index)));
  }

  core::Sequences gather_sources(std::span<const int32_t> indices) const {
    core::Sequences batch{.column_count = shared_.sources.column_count};
    for (const int32_t index : indices) batch.push_back(shared_.sources[index]);
    return batch;
  }

  // source_indices: the source at each batch index. Finished sources are replaced from the queue
  // (continuous batching).
  void search_batch(std::vector<int32_t> source_indices) {
    const auto& [model, sources, options, cancellation, queue, results] = shared_;
    const int32_t batch_size = source_indices.size();
    std::vector<int32_t> cache_capacities;
    for (const int32_t source_index : source_indices)
      cache_capacities.insert(cache_capacities.end(), options.beam_size,
                              get_max_length(source_index));
    const auto decoder_state =
        model.network.encode(gather_sources(source_indices), cache_capacities, context_, {});
    const DecodeBatch batch{*decoder_state, [&](auto rows, const auto& tokens, int64_t k) {
                              shared_.cancellation.throw_if_cancelled();
                              const auto logits = decoder_state->forward(rows, tokens);
                              return kernels::select_top_k(logits, shared_.options.banned_ids,
                                                           std::min(k, logits.values.size(1)),
                                                           context_);
                            }};
    const auto strategy =
        options.beam_size > 1
            ? make_beam_search(options)
            : make_greedy_search(acceptance_stats_,
                                 options.use_drafting ? get_memory_bound_rows(context_) : 0,
                                 options.return_log_probabilities);
    auto add_source = [&](int32_t batch_index) {
      const int32_t source_index = source_indices[batch_index];
      strategy->add_source(batch_index,
                           shared_.model.network.get_identity_output(shared_.sources[source_index]),
                           get_max_length(source_index));
    };
    for (int32_t batch_index = 0; batch_index < batch_size; ++batch_index) add_source(batch_index);

    for (std::vector<int32_t> free_indices; std::ssize(free_indices) < batch_size;) {
      for (auto& [batch_index, hypotheses] : strategy->run_step(batch)) {
        results[source_indices[batch_index]] = std::move(hypotheses);
        free_indices.push_back(batch_index);
      }
      // Refill only when a quarter of the batch is free, to amortize the encoder pass.
      if (4 * std::ssize(free_indices) < batch_size) continue;
      const auto replacements = queue.take_replacements(free_indices.size(), batch_size);
      if (replacements.empty()) continue;
      decoder_state->replace_sources(std::span(free_indices).first(replacements.size()),
                                     gather_sources(replacements));
      for (size_t index = 0; index < replacements.size(); ++index) {
        source_indices[free_indices[index]] = replacements[index];
        add_source(free_indices[index]);
      }
      free_indices.erase(free_indices.begin(), free_indices.begin() + replacements.size());
    }
  }

  const SharedState& shared_;
  kernels::ForwardContext context_;
  AcceptanceStats acceptance_stats_;
};

DecodeResult flatten_results(const HypothesesBySource& results, const SearchOptions& options) {
  DecodeResult result;
  for (int32_t source_index = 0; source_index < std::ssize(results); ++source_index) {
    const size_t count = std::min<size_t>(results[source_index].size(), options.hypothesis_count);
    for (const Hypothesis& hypothesis : std::span(results[source_index]).first(count)) {
      result.outputs.push_back(hypothesis.tokens);
      result.source_indices.push_back(source_index);
      result.scores.push_back(hypothesis.compute_score(options.length_penalty));
      std::ranges::copy(hypothesis.token_log_probabilities,
                        std::back_inserter(result.log_probabilities));
      result.truncated.push_back(!hypothesis.has_eos);
    }
  }
  return result;
}

// The number of workers, and the size limits of each worker's batch.
struct BatchPlan {
  int32_t worker_count, batch_size, max_cache_tokens;
};

// With enough rows per thread, each thread decodes its own batch without synchronization. Otherwise
// one batch uses all threads for each matmul. At most about `max_active_sources` sources are in
// progress at a time.
BatchPlan plan_batches(const DecodingModel& model, int32_t max_active_sources, int32_t beam_size) {
  const int64_t min_rows_per_worker = model.hidden_size / 8;
  const bool use_data_parallelism =
      !model.context.use_aten_ops && max_active_sources >= model.thread_count &&
      int64_t{max_active_sources} * beam_size >= min_rows_per_worker * model.thread_count;
  const bool is_gpu = !model.context.device.is_cpu();
  const int32_t worker_count = use_data_parallelism ? model.thread_count : 1;
  const int32_t row_count =
      is_gpu ? kGpuBatchRows
             : (use_data_parallelism ? 1 : 3) * get_rows_per_thread(model.hidden_size);
  return {
      worker_count,
      std::clamp(row_count / beam_size, 1, (max_active_sources + worker_count - 1) / worker_count),
      (is_gpu ? 2 : 1) * kMaxBatchCacheTokens / beam_size / worker_count};
}

}  // namespace

DecodeResult search(const DecodingModel& model, const core::Sequences& sources,
                    const SearchOptions& options, const core::CancellationToken& cancellation) {
  HypothesesBySource results(sources.size());
  std::vector<int32_t> pending_indices(sources.size());
  std::iota(pending_indices.begin(), pending_indices.end(), 0);
  for (int32_t max_active_sources = sources.size(); !pending_indices.empty();) {
    const auto [worker_count, batch_size, max_cache_tokens] =
        plan_batches(model, max_active_sources, options.beam_size);
    try {
      SourceQueue queue(sources, pending_indices, batch_size, max_cache_tokens);
      const DecodeWorker::SharedState shared{model, sources, options, cancellation, queue, results};
      std::vector<DecodeWorker> workers(worker_count, DecodeWorker(shared));
      const auto batches = queue.take_batches(worker_count);
      core::parallel_for(worker_count, 1, [&](int64_t begin, int64_t end) {
        for (int64_t worker_index = begin; worker_index < end; ++worker_index)
          workers[worker_index].run(batches[worker_index]);
      });
      model.acceptance_stats = workers[0].acceptance_stats();
      break;
    } catch (const std::exception& error) {
      if (!core::is_out_of_memory(error)) throw;
      if (model.context.graph_cache) model.context.graph_cache->clear();
      core::release_memory();
      max_active_sources = worker_count * batch_size / 2;
      if (max_active_sources == 0) throw;
    }
    std::erase_if(pending_indices,
                  [&](int32_t source_index) { return !results[source_index].empty(); });
  }
  return flatten_results(results, options);
}

}  // namespace buntai::decode
