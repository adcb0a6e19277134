#include "text/alignment/alignment.h"

#include <algorithm>
#include <array>
#include <cstdint>

namespace buntai::text {
namespace {

// An affine gap penalty. kGapOpenCost breaks ties between alignments with equally many matches, and
// gives up one match (2 * kItemCost) only to avoid four or more hunks.
constexpr int32_t kItemCost = 2;
constexpr int32_t kGapOpenCost = 1;

// The minimum cost of transforming source[i:] into target[j:], in each of two states: after a
// match, and inside a hunk.
class CostTable {
 public:
  CostTable(std::span<const Hash> source, std::span<const Hash> target)
      : source_(source), target_(target), costs_((source.size() + 1) * (target.size() + 1)) {
    for (size_t i = source.size() + 1; i-- > 0;) {
      for (size_t j = target.size() + 1; j-- > 0;) {
        if (i == source.size() && j == target.size()) continue;
        const int32_t edit_cost = std::min(get_deletion_cost(i, j), get_insertion_cost(i, j));
        costs_[get_cell_index(i, j)] = {std::min(get_match_cost(i, j), edit_cost + kGapOpenCost),
                                        std::min(get_match_cost(i, j), edit_cost)};
      }
    }
  }

  int32_t get_min_cost(size_t i, size_t j, bool is_in_hunk) const {
    return costs_[get_cell_index(i, j)][is_in_hunk];
  }
  // These return the minimum cost given the first operation.
  int32_t get_match_cost(size_t i, size_t j) const {
    const bool is_match = i < source_.size() && j < target_.size() && source_[i] == target_[j];
    return is_match ? get_min_cost(i + 1, j + 1, false) : kInfiniteCost;
  }
  int32_t get_deletion_cost(size_t i, size_t j) const {
    return i < source_.size() ? kItemCost + get_min_cost(i + 1, j, true) : kInfiniteCost;
  }
  int32_t get_insertion_cost(size_t i, size_t j) const {
    return j < target_.size() ? kItemCost + get_min_cost(i, j + 1, true) : kInfiniteCost;
  }

 private:
  static constexpr int32_t kInfiniteCost = INT32_MAX / 2;
  size_t get_cell_index(size_t i, size_t j) const { return i * (target_.size() + 1) + j; }

  std::span<const Hash> source_, target_;
  std::vector<std::array<int32_t, 2>> costs_;
};

}  // namespace

std::vector<Hunk> align_hashes(std::span<const Hash> source, std::span<const Hash> target) {
  if (std::ranges::equal(source, target)) return {};
  const CostTable table(source, target);
  std::vector<Hunk> hunks;
  int32_t i = 0, j = 0;
  auto is_match_optimal = [&](bool is_in_hunk) {
    return table.get_match_cost(i, j) == table.get_min_cost(i, j, is_in_hunk);
  };
  auto is_at_end = [&] { return i == std::ssize(source) && j == std::ssize(target); };
  while (true) {
    const int32_t match_begin = i;
    for (; is_match_optimal(i == match_begin && !hunks.empty()); ++i) ++j;
    if (is_at_end()) return hunks;
    const int32_t deleted_begin = i, inserted_begin = j;
    do {
      ++(table.get_deletion_cost(i, j) <= table.get_insertion_cost(i, j) ? i : j);
    } while (!is_at_end() && !is_match_optimal(true));
    hunks.push_back({{deleted_begin, i}, {inserted_begin, j}});
  }
}

}  // namespace buntai::text
