#include "decode/drafting.h"

#include <algorithm>
#include <cmath>
#include <queue>

namespace buntai::decode {

void AcceptanceStats::record_outcome(int32_t bucket, bool is_accepted) {
  // A moving average: the initial rate has the weight of kPriorCount observations, and the window
  // is about kWindowSize observations.
  constexpr int32_t kPriorCount = 4, kWindowSize = 100;
  observation_counts[bucket] = std::min(observation_counts[bucket] + 1, kWindowSize);
  acceptance_rates[bucket] +=
      (is_accepted - acceptance_rates[bucket]) / (kPriorCount + observation_counts[bucket]);
}

PromptLookupDrafter::PromptLookupDrafter(std::vector<int32_t> source, AcceptanceStats& stats)
    : source_(std::move(source)),
      stats_(&stats),
      cursor_(stats.prompt_length + 1 < std::ssize(source_) ? stats.prompt_length : 0) {}

std::span<const int32_t> PromptLookupDrafter::get_draft_tokens() const {
  return std::span(source_).subspan(cursor_, source_.size() - 1 - cursor_);
}

int32_t PromptLookupDrafter::get_bucket(int32_t index) const {
  return index == 0 && !has_output_
             ? AcceptanceStats::kFirstTokenBucket
             : std::min(match_length_ + index, AcceptanceStats::kMaxMatchLength);
}

void PromptLookupDrafter::observe_token(std::span<const int32_t> output) {
  const bool is_accepted = output.back() == source_[cursor_];
  // The outcome is known even if no draft was submitted, so the rates can recover after drafting
  // has stopped.
  stats_->record_outcome(get_bucket(0), is_accepted);
  has_output_ = true;
  if (is_accepted) {
    ++match_length_;
  } else {
    realign(output);
  }
  cursor_ = std::min<int32_t>(cursor_ + 1, source_.size() - 1);
  has_match_ |= match_length_ > 0;
  constexpr int32_t kConfidentMatchLength = 2, kMaxPromptDetectionTokens = 4;
  if (match_length_ == kConfidentMatchLength && std::ssize(output) <= kMaxPromptDetectionTokens)
    stats_->prompt_length = std::max<int32_t>(cursor_ - std::ssize(output), 0);
}

// Moves cursor_ to the best n-gram match between the source and the suffix of `output`. A longer
// match may be farther from the expected position. Without a match, the token is treated as a
// substitution of the expected one.
void PromptLookupDrafter::realign(std::span<const int32_t> output) {
  constexpr int32_t kMatchWeight = 6, kBackwardCost = 2;
  const int32_t expected_position = cursor_;
  int32_t best_score = has_match_ ? 0 : INT32_MIN;
  match_length_ = 0;
  for (int32_t position = 0; position + 1 < std::ssize(source_); ++position) {
    const int32_t max_match_length = std::min<int32_t>(
        {AcceptanceStats::kMaxMatchLength, position + 1, static_cast<int32_t>(output.size())});
    int32_t match_length = 0;
    while (match_length < max_match_length &&
           source_[position - match_length] == output[output.size() - 1 - match_length])
      ++match_length;
    const int32_t distance_cost = position > expected_position
                                      ? position - expected_position
                                      : kBackwardCost * (expected_position - position);
    const int32_t score = kMatchWeight * match_length * match_length * match_length - distance_cost;
    if (match_length == 0 || score <= best_score) continue;
    best_score = score;
    cursor_ = position;
    match_length_ = match_length;
  }
}

std::vector<int32_t> choose_draft_lengths(std::span<const DraftRequest> requests,
                                          float memory_bound_rows) {
  std::vector<int32_t> draft_lengths(requests.size());
  // (probability that the row's next draft token is accepted, row)
  std::priority_queue<std::pair<float, size_t>> candidates;
  auto push_next_candidate = [&](size_t row, float prefix_probability) {
    const auto [drafter, max_draft_tokens] = requests[row];
    if (draft_lengths[row] <
        std::min<int32_t>(max_draft_tokens, drafter->get_draft_tokens().size()))
      candidates.emplace(prefix_probability * drafter->get_acceptance_rate(draft_lengths[row]),
                         row);
  };
  for (size_t row = 0; row < requests.size(); ++row) push_next_candidate(row, 1);
  // Cost model: a forward pass is memory-bound below memory_bound_rows tokens and compute-bound
  // above it.
  auto estimate_throughput = [&](float expected_tokens, float input_tokens) {
    return expected_tokens / std::hypot(input_tokens, memory_bound_rows);
  };
  for (float expected_tokens = requests.size(), input_tokens = expected_tokens; !candidates.empty();
       ++input_tokens) {
    const auto [probability, row] = candidates.top();
    candidates.pop();
    if (estimate_throughput(expected_tokens + probability, input_tokens + 1) <=
        estimate_throughput(expected_tokens, input_tokens))
      break;
    expected_tokens += probability;
    ++draft_lengths[row];
    push_next_candidate(row, probability);
  }
  return draft_lengths;
}

}  // namespace buntai::decode
