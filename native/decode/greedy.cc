#include "decode/strategies.h"

namespace buntai::decode {
namespace {

class GreedySearch : public SearchStrategy {
 public:
  GreedySearch(AcceptanceStats& stats, float memory_bound_rows, bool return_log_probabilities)
      : stats_(stats),
        memory_bound_rows_(memory_bound_rows),
        return_log_probabilities_(return_log_probabilities) {}

  void add_source(int32_t batch_index, std::vector<int32_t> identity_output,
                  int32_t max_length) override {
    active_rows_.push_back({batch_index,
                            max_length,
                            {std::move(identity_output), stats_},
                            {return_log_probabilities_}});
  }

  std::vector<FinishedSource> run_step(const DecodeBatch& batch) override {
    std::vector<int32_t> batch_indices;
    for (const ActiveRow& row : active_rows_) batch_indices.push_back(row.batch_index);
    const auto inputs = build_decoder_inputs();
    const auto top_tokens = batch.score_next_tokens(batch_indices, inputs, 1);

    std::vector<FinishedSource> finished;
    for (int32_t index = 0; index < inputs.size(); ++index) {
      ActiveRow& row = active_rows_[index];
      const int32_t accepted_count =
          row.verify_draft(inputs[index], &top_tokens[inputs.offsets[index]]);
      batch.decoder_state.rewind_row(row.batch_index, inputs.get_length(index) - accepted_count);
      if (row.is_finished()) finished.push_back({row.batch_index, {row.hypothesis}});
    }
    std::erase_if(active_rows_, [](const ActiveRow& row) { return row.is_finished(); });
    return finished;
  }

 private:
  struct ActiveRow {
    int32_t batch_index, max_length;
    PromptLookupDrafter drafter;
    Hypothesis hypothesis;

    bool is_finished() const { return hypothesis.is_finished(max_length); }

    // Appends the model's predictions until one differs from the next draft token in `inputs`.
    // Returns the number of tokens appended.
    int32_t verify_draft(std::span<const int32_t> inputs,
                         const kernels::simd::ScoredToken* predictions) {
      int32_t accepted_count = 0;
      do {
        hypothesis.append_token(predictions[accepted_count++]);
        if (!hypothesis.has_eos) drafter.observe_token(hypothesis.tokens);
      } while (!is_finished() && accepted_count < std::ssize(inputs) &&
               inputs[accepted_count] == hypothesis.get_last_token());
      return accepted_count;
    }
  };

  // For each row: its last output token, followed by its draft.
  core::Sequences build_decoder_inputs() const {
    std::vector<DraftRequest> requests;
    for (const ActiveRow& row : active_rows_) {
      const int32_t max_draft_tokens = row.max_length - std::ssize(row.hypothesis.tokens) - 1;
      requests.push_back({&row.drafter, memory_bound_rows_ > 0 ? max_draft_tokens : 0});
    }
    const auto draft_lengths = choose_draft_lengths(requests, memory_bound_rows_);
    core::Sequences inputs;
    for (size_t index = 0; index < active_rows_.size(); ++index) {
      inputs.values.push_back(active_rows_[index].hypothesis.get_last_token());
      inputs.push_back(active_rows_[index].drafter.get_draft_tokens().first(draft_lengths[index]));
    }
    return inputs;
  }

  AcceptanceStats& stats_;
  float memory_bound_rows_;
  bool return_log_probabilities_;
  std::vector<ActiveRow> active_rows_;
};

}  // namespace

std::unique_ptr<SearchStrategy> make_greedy_search(AcceptanceStats& stats, float memory_bound_rows,
                                                   bool return_log_probabilities) {
  return std::make_unique<GreedySearch>(stats, memory_bound_rows, return_log_probabilities);
}

}  // namespace buntai::decode
