#pragma once
#include <functional>

#include "core/token_ids.h"
#include "decode/drafting.h"
#include "decode/search_options.h"
#include "models/encoder_decoder.h"

// Search strategies for one batch. decode/search.cc refills the batch.
namespace buntai::decode {

struct Hypothesis {
  bool return_log_probabilities = false;
  // Filled if return_log_probabilities is set. Includes the EOS token.
  std::vector<float> token_log_probabilities = {};
  // Without the EOS token.
  std::vector<int32_t> tokens = {};
  double log_probability = 0;
  bool has_eos = false;

  void append_token(kernels::simd::ScoredToken token) {
    log_probability += token.log_probability;
    if (return_log_probabilities) token_log_probabilities.push_back(token.log_probability);
    has_eos = token.id == core::kEosId;
    if (!has_eos) tokens.push_back(token.id);
  }
  int32_t get_last_token() const { return tokens.empty() ? core::kBosId : tokens.back(); }
  bool is_finished(int32_t max_length) const { return has_eos || std::ssize(tokens) == max_length; }
  double compute_score(double length_penalty) const {
    return log_probability / std::pow(tokens.size() + has_eos, length_penalty);
  }
};

// The decoder interface of a search. Batch index i owns beam_size rows from i * beam_size on.
struct DecodeBatch {
  models::DecoderState& decoder_state;
  // Runs the decoder on `tokens[i]` in row `rows[i]`. Returns min(k, vocabulary_size) next tokens
  // per input token, by descending log-probability, which is -inf for masked tokens.
  std::function<std::vector<kernels::simd::ScoredToken>(std::span<const int32_t> rows,
                                                        const core::Sequences& tokens, int64_t k)>
      score_next_tokens;
};

// The finished hypotheses of one source, by descending score.
struct FinishedSource {
  int32_t batch_index;
  std::vector<Hypothesis> hypotheses;
};

// Holds the search state of every source in a batch.
class SearchStrategy {
 public:
  virtual ~SearchStrategy() = default;

  // identity_output: from models::EncoderDecoder::get_identity_output.
  // max_length: the maximum number of output tokens.
  virtual void add_source(int32_t batch_index, std::vector<int32_t> identity_output,
                          int32_t max_length) = 0;
  // Runs one decoder step for all active sources. Returns the sources that finished.
  virtual std::vector<FinishedSource> run_step(const DecodeBatch& batch) = 0;
};

// `memory_bound_rows` is as in choose_draft_lengths; 0 disables drafting.
std::unique_ptr<SearchStrategy> make_greedy_search(AcceptanceStats& stats, float memory_bound_rows,
                                                   bool return_log_probabilities);

// Matches the beam search of transformers with its default, early_stopping=False.
std::unique_ptr<SearchStrategy> make_beam_search(const SearchOptions& options);

}  // namespace buntai::decode
