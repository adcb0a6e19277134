#pragma once
#include <algorithm>
#include <numeric>

#include "core/sequences.h"

namespace buntai::distributed {

// Returns the rows of `batch` for `rank`. Rows are sorted by length and assigned in zigzag order,
// so that row counts differ by at most one and token counts are about equal.
inline core::EncodedPairs select_shard(const core::EncodedPairs& batch, int rank, int world_size) {
  std::vector<int32_t> rows(batch.sources.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::ranges::stable_sort(rows, std::greater(), [&](int32_t row) {
    return batch.sources.get_length(row) + batch.targets.get_length(row);
  });
  core::EncodedPairs shard{{.column_count = batch.sources.column_count}, {}};
  for (int index = 0; index < std::ssize(rows); ++index) {
    const int position = index % world_size;
    if ((index / world_size % 2 == 0 ? position : world_size - 1 - position) != rank) continue;
    shard.sources.push_back(batch.sources[rows[index]]);
    shard.targets.push_back(batch.targets[rows[index]]);
  }
  return shard;
}

}  // namespace buntai::distributed
