#pragma once
#include <span>
#include <vector>

#include "text/hash.h"
#include "text/range.h"

namespace buntai::text {

// A region where two sequences differ. Between consecutive hunks, their items are equal.
struct Hunk {
  Range deleted;   // Indices into the source.
  Range inserted;  // Indices into the target.
};

// Returns a minimum-cost diff, where each deleted or inserted item costs 2 and each hunk costs 1.
// Time and memory are O(source.size() * target.size()).
std::vector<Hunk> align_hashes(std::span<const Hash> source, std::span<const Hash> target);

// Two items are equal if `get_hash` returns the same value for both.
std::vector<Hunk> align_sequences(const auto& source, const auto& target, auto get_hash) {
  std::vector<Hash> source_hashes, target_hashes;
  source_hashes.reserve(source.size());
  target_hashes.reserve(target.size());
  for (const auto& item : source) source_hashes.push_back(get_hash(item));
  for (const auto& item : target) target_hashes.push_back(get_hash(item));
  return align_hashes(source_hashes, target_hashes);
}

std::vector<Hunk> align_surfaces(const auto& source, const auto& target) {
  return align_sequences(source, target,
                         [](const auto& item) { return hash_string(item.surface); });
}

}  // namespace buntai::text
