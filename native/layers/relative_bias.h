#pragma once
#include "layers/parameters.h"

namespace buntai::layers {

struct RelativePositionConfig {
  // Distances are clamped to [-max_distance, max_distance].
  int64_t max_distance;
  // If positive, distances share this many biases as in T5: one per small distance, then
  // logarithmically spaced ranges.
  int64_t bucket_count = 0;
};

// A learned relative position bias, added to self-attention scores.
class RelativeBias {
 public:
  RelativeBias(const ParameterScope& scope, int64_t head_count, RelativePositionConfig config,
               bool is_causal);

  // [head_count, 2 * max_distance + 1]
  at::Tensor get_bias_by_distance() const;

 private:
  // [bucket_count, head_count], or [head_count, 2 * max_distance + 1] if bucket_count is 0.
  Parameter* weight_;
  // [2 * max_distance + 1]: the bucket of each distance. Undefined if bucket_count is 0.
  at::Tensor bucket_indices_;
};

}  // namespace buntai::layers
