#pragma once
#include <vector>

#include "kernels/ops/linear.h"

namespace buntai::kernels {

// Returns [rows, k]: each row's most probable ids with their log-probabilities, in descending
// order. `k` is at most the vocabulary size. Overwrites the logits. Throws CORRUPT_MODEL if a row
// has no finite log-probability.
std::vector<simd::ScoredToken> select_top_k(const Logits& logits,
                                            std::span<const int32_t> banned_ids, int64_t k,
                                            const ForwardContext& context);

}  // namespace buntai::kernels
