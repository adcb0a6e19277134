#include "text/alignment/alignment.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <string>

namespace buntai::text {
namespace {

std::vector<Hunk> align_strings(const std::string& source, const std::string& target) {
  return align_sequences(source, target, [](char item) { return static_cast<Hash>(item); });
}

// Formats each hunk as "deleted>inserted", followed by a space.
std::string format_diff(const std::string& source, const std::string& target) {
  std::string diff;
  for (const auto& [deleted, inserted] : align_strings(source, target)) {
    diff += source.substr(deleted.begin, deleted.size()) + ">" +
            target.substr(inserted.begin, inserted.size()) + " ";
  }
  return diff;
}

int compute_cost(const std::vector<Hunk>& hunks) {
  int cost = 0;
  for (const auto& [deleted, inserted] : hunks) cost += 2 * (deleted.size() + inserted.size()) + 1;
  return cost;
}

// Enumerates every common subsequence, as the choice of the next matching pair of indices.
int find_min_cost_by_brute_force(std::string_view source, std::string_view target) {
  auto get_gap_cost = [](size_t item_count) {
    return item_count == 0 ? 0 : 2 * static_cast<int>(item_count) + 1;
  };
  int min_cost = get_gap_cost(source.size() + target.size());
  for (size_t i = 0; i < source.size(); ++i) {
    for (size_t j = 0; j < target.size(); ++j) {
      if (source[i] != target[j]) continue;
      min_cost =
          std::min(min_cost, get_gap_cost(i + j) + find_min_cost_by_brute_force(
                                                       source.substr(i + 1), target.substr(j + 1)));
    }
  }
  return min_cost;
}

// Whether the hunks are non-empty, ordered, separated by matches, and transform `source` into
// `target`.
bool is_valid_diff(const std::string& source, const std::string& target,
                   const std::vector<Hunk>& hunks) {
  std::string patched;
  int32_t source_index = 0;
  for (const Hunk& hunk : hunks) {
    const auto& [deleted, inserted] = hunk;
    const int32_t min_match_count = &hunk == &hunks.front() ? 0 : 1;
    if (deleted.begin < source_index + min_match_count || deleted.size() < 0 ||
        inserted.size() < 0 || (deleted.empty() && inserted.empty()))
      return false;
    patched += source.substr(source_index, deleted.begin - source_index);
    if (inserted.begin != std::ssize(patched)) return false;
    patched += target.substr(inserted.begin, inserted.size());
    source_index = deleted.end;
  }
  return patched + source.substr(source_index) == target;
}

std::string make_random_string(std::mt19937& generator, size_t max_length, int alphabet_size) {
  std::string text(generator() % (max_length + 1), 'a');
  for (char& item : text) item += generator() % alphabet_size;
  return text;
}

TEST_SUITE_BEGIN("alignment");

TEST_CASE("equal sequences have no hunks, and disjoint sequences have one") {
  CHECK(format_diff("", "") == "");
  CHECK(format_diff("abc", "abc") == "");
  CHECK(format_diff("abc", "") == "abc> ");
  CHECK(format_diff("", "abc") == ">abc ");
  CHECK(format_diff("abc", "xy") == "abc>xy ");
}

TEST_CASE("matching items separate hunks") { CHECK(format_diff("abcde", "xbdey") == "a>x c> >y "); }

TEST_CASE("among alignments with equally many matches, the one with the fewest hunks is chosen") {
  // Matching the b in the middle would take two hunks.
  CHECK(format_diff("ab", "axbyb") == ">xby ");
  CHECK(format_diff("axbyb", "ab") == "xby> ");
}

TEST_CASE("a match is given up if that avoids more than four hunks") {
  // Matching the seven items abcdefg takes eight hunks; matching the six items TUVWXY takes two.
  CHECK(format_diff("a-b-c-d-e-f-g-TUVWXY", "TUVWXYabcdefg") == "a-b-c-d-e-f-g-> >abcdefg ");
}

TEST_CASE("the diff is valid and has the minimum cost that brute force finds") {
  std::mt19937 generator(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const int alphabet_size = 2 + trial % 4;
    const auto source = make_random_string(generator, 8, alphabet_size);
    const auto target = make_random_string(generator, 8, alphabet_size);
    CAPTURE(source);
    CAPTURE(target);
    const auto hunks = align_strings(source, target);
    REQUIRE(is_valid_diff(source, target, hunks));
    REQUIRE(compute_cost(hunks) == find_min_cost_by_brute_force(source, target));
  }
}

TEST_CASE("on long sequences, the diff is valid and its cost is symmetric") {
  std::mt19937 generator(2);
  for (int trial = 0; trial < 50; ++trial) {
    const auto source = make_random_string(generator, 80, 6);
    const auto target = make_random_string(generator, 80, 6);
    CAPTURE(source);
    CAPTURE(target);
    const auto hunks = align_strings(source, target);
    REQUIRE(is_valid_diff(source, target, hunks));
    REQUIRE(compute_cost(hunks) == compute_cost(align_strings(target, source)));
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace buntai::text
