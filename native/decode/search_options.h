#pragma once
#include <cstdint>
#include <optional>
#include <vector>

namespace buntai::decode {

struct SearchOptions {
  // The maximum output length. Default: get_default_max_length of each source.
  std::optional<int32_t> max_tokens;
  // 1 selects greedy search.
  int32_t beam_size = 1;
  // score = log_probability / length^length_penalty
  double length_penalty = 1;
  // The maximum number of outputs per source, at most beam_size.
  int32_t hypothesis_count = 1;
  // Whether greedy search uses prompt-lookup drafting. It does not change the outputs.
  bool use_drafting = true;
  // Whether to fill DecodeResult::log_probabilities.
  bool return_log_probabilities = false;
  // Token ids that are never generated.
  std::vector<int32_t> banned_ids;
};

}  // namespace buntai::decode
