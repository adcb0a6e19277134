#pragma once
#include <array>
#include <cstdint>
#include <span>
#include <vector>

// Speculative decoding by prompt lookup. A rewrite mostly copies its source, so the next source
// tokens are appended to the last output token as a draft, and one forward pass verifies them all.
// The output is identical to that of plain greedy decoding.
namespace buntai::decode {

// Running acceptance rates of a model's draft tokens.
struct AcceptanceStats {
  // Draft tokens are bucketed by the number of matching tokens before them, capped at
  // kMaxMatchLength. The first token of an output has a separate bucket.
  static constexpr int32_t kMaxMatchLength = 3, kFirstTokenBucket = kMaxMatchLength + 1;

  void record_outcome(int32_t bucket, bool is_accepted);

  // Per bucket: the moving average of acceptance, and the observation count, capped at the window.
  std::array<float, kFirstTokenBucket + 1> acceptance_rates = {0.4, 0.7, 0.8, 0.9, 0.5};
  std::array<int32_t, kFirstTokenBucket + 1> observation_counts = {};
  // The source position at which the last output started copying: the length of the task prompt, or
  // 0 without one.
  int32_t prompt_length = 0;
};

// Tracks the position of one output in its source, and realigns after each edit.
class PromptLookupDrafter {
 public:
  // source: the identity output, including the EOS token.
  PromptLookupDrafter(std::vector<int32_t> source, AcceptanceStats& stats);

  // The source tokens from the cursor on, without the EOS token.
  std::span<const int32_t> get_draft_tokens() const;
  // The probability that draft token `index` is accepted, given that all earlier ones are.
  float get_acceptance_rate(int32_t index) const {
    return stats_->acceptance_rates[get_bucket(index)];
  }
  // Call once per output token. `output` ends with that token.
  void observe_token(std::span<const int32_t> output);

 private:
  int32_t get_bucket(int32_t index) const;
  void realign(std::span<const int32_t> output);

  std::vector<int32_t> source_;
  AcceptanceStats* stats_;
  int32_t cursor_;            // Position of the next expected source token.
  int32_t match_length_ = 0;  // Matching tokens just before cursor_.
  bool has_output_ = false;
  bool has_match_ = false;  // Whether any output token has matched the source.
};

// One row's request for a draft.
struct DraftRequest {
  const PromptLookupDrafter* drafter;
  int32_t max_draft_tokens;
};

// Returns the draft length per request that maximizes the expected output tokens per unit of time.
// A forward pass over `memory_bound_rows` tokens takes little longer than one over a single token.
std::vector<int32_t> choose_draft_lengths(std::span<const DraftRequest> requests,
                                          float memory_bound_rows);

}  // namespace buntai::decode
