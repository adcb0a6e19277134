#pragma once
#include <vector>

#include "core/error.h"
#include "core/sequences.h"

namespace buntai::train {

// The size limits of one forward pass, which bound the activation memory.
struct MicroBatchLimits {
  int32_t max_pairs = INT32_MAX;
  // Source plus target tokens. A longer pair forms its own micro-batch.
  int32_t max_tokens = INT32_MAX;
};

// Splits `batch` into consecutive micro-batches within `limits`.
inline std::vector<core::EncodedPairs> split_into_micro_batches(const core::EncodedPairs& batch,
                                                                MicroBatchLimits limits) {
  core::require(batch.sources.size() == batch.targets.size(),
                "sources.size() to equal targets.size()");
  std::vector<core::EncodedPairs> micro_batches;
  for (int32_t row = 0, token_count = 0; row < batch.sources.size(); ++row) {
    const int32_t length = batch.sources.get_length(row) + batch.targets.get_length(row);
    if (micro_batches.empty() || micro_batches.back().sources.size() == limits.max_pairs ||
        length > limits.max_tokens - token_count) {
      micro_batches.push_back({{.column_count = batch.sources.column_count}, {}});
      token_count = 0;
    }
    micro_batches.back().sources.push_back(batch.sources[row]);
    micro_batches.back().targets.push_back(batch.targets[row]);
    token_count += length;
  }
  return micro_batches;
}

}  // namespace buntai::train
