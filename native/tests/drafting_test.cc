#include "decode/drafting.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "core/token_ids.h"

namespace buntai::decode {
namespace {

using Tokens = std::vector<int32_t>;
using Lengths = std::vector<int32_t>;

constexpr int32_t kNoLimit = 1000;

// Returns the distinct tokens 10, 11, ..., followed by the end token.
Tokens make_source(int32_t token_count) {
  Tokens source(token_count);
  std::iota(source.begin(), source.end(), 10);
  source.push_back(core::kEosId);
  return source;
}

AcceptanceStats make_uniform_stats(float acceptance_rate) {
  AcceptanceStats stats;
  stats.acceptance_rates.fill(acceptance_rate);
  return stats;
}

void observe_output(PromptLookupDrafter& drafter, const Tokens& output) {
  for (size_t length = 1; length <= output.size(); ++length)
    drafter.observe_token(std::span(output).first(length));
}

Tokens copy_draft(const PromptLookupDrafter& drafter) {
  const auto draft = drafter.get_draft_tokens();
  return {draft.begin(), draft.end()};
}

Tokens get_draft_after(const Tokens& source, const Tokens& output) {
  AcceptanceStats stats;
  PromptLookupDrafter drafter(source, stats);
  observe_output(drafter, output);
  return copy_draft(drafter);
}

int32_t choose_single_length(AcceptanceStats stats, float memory_bound_rows,
                             int32_t max_draft_tokens = kNoLimit, int32_t source_length = 50) {
  const PromptLookupDrafter drafter(make_source(source_length), stats);
  const DraftRequest requests[] = {{&drafter, max_draft_tokens}};
  return choose_draft_lengths(requests, memory_bound_rows).at(0);
}

int32_t get_max_draft_length(const DraftRequest& request) {
  return std::min<int32_t>(request.max_draft_tokens, request.drafter->get_draft_tokens().size());
}

// The objective, in double precision: expected output tokens divided by the cost of the pass.
double compute_throughput(std::span<const DraftRequest> requests, const Lengths& lengths,
                          double memory_bound_rows) {
  double expected_tokens = 0, input_tokens = 0;
  for (size_t row = 0; row < requests.size(); ++row) {
    double probability = 1;
    expected_tokens += 1;
    for (int32_t index = 0; index < lengths[row]; ++index)
      expected_tokens += probability *= requests[row].drafter->get_acceptance_rate(index);
    input_tokens += 1 + lengths[row];
  }
  return expected_tokens /
         std::sqrt(input_tokens * input_tokens + memory_bound_rows * memory_bound_rows);
}

// Enumerates every combination of draft lengths that extends `prefix`.
double find_max_throughput(std::span<const DraftRequest> requests, double memory_bound_rows,
                           Lengths prefix = {}) {
  if (prefix.size() == requests.size())
    return compute_throughput(requests, prefix, memory_bound_rows);
  const int32_t max_length = get_max_draft_length(requests[prefix.size()]);
  double max_throughput = 0;
  for (prefix.push_back(0); prefix.back() <= max_length; ++prefix.back()) {
    max_throughput =
        std::max(max_throughput, find_max_throughput(requests, memory_bound_rows, prefix));
  }
  return max_throughput;
}

TEST_SUITE("choose_draft_lengths") {
  TEST_CASE("returns no lengths for an empty batch") {
    CHECK(choose_draft_lengths({}, 10).empty());
  }

  TEST_CASE("stops at the throughput maximum") {
    // Rate 0.5: lengths 2, 3 and 4 give 1.75, 1.875 and 1.9375 tokens. Divided by hypot(3, 10),
    // hypot(4, 10) and hypot(5, 10), they are 0.1676, 0.1741 and 0.1733.
    CHECK(choose_single_length(make_uniform_stats(0.5), 10) == 3);
    // Lengths 0, 1 and 2: 1 / sqrt(5) = 0.447, 1.5 / sqrt(8) = 0.530, 1.75 / sqrt(13) = 0.485.
    CHECK(choose_single_length(make_uniform_stats(0.5), 2) == 1);
  }

  TEST_CASE("multiplies the initial acceptance rates along the draft") {
    // The rates are 0.5, 0.7, 0.8, 0.9, 0.9, ..., so the prefix probabilities are 0.5, 0.35, 0.28,
    // 0.252, 0.2268 and 0.2041. With memory_bound_rows 6, lengths 4, 5 and 6 give
    // 2.382 / sqrt(61) = 0.3050, 2.6088 / sqrt(72) = 0.3075 and 2.8129 / sqrt(85) = 0.3051.
    CHECK(choose_single_length({}, 6) == 5);
  }

  TEST_CASE("drafts nothing if no token is ever accepted") {
    CHECK(choose_single_length(make_uniform_stats(0), 1024) == 0);
  }

  TEST_CASE("drafts nothing if the pass is compute-bound") {
    CHECK(choose_single_length(make_uniform_stats(0.99), 0) == 0);
    // A tie: 2 tokens for a cost of 2 equals 1 token for a cost of 1.
    CHECK(choose_single_length(make_uniform_stats(1), 0) == 0);
  }

  TEST_CASE("is limited by max_draft_tokens and by the source, without its end token") {
    const auto stats = make_uniform_stats(1);
    CHECK(choose_single_length(stats, 10, 0) == 0);
    CHECK(choose_single_length(stats, 10, 4) == 4);
    CHECK(choose_single_length(stats, 10, kNoLimit, 7) == 7);
    CHECK(choose_single_length(stats, 10, kNoLimit, 0) == 0);
  }

  TEST_CASE("gives more tokens to the row with the higher acceptance rate") {
    auto low_stats = make_uniform_stats(0.1), high_stats = make_uniform_stats(0.9);
    const PromptLookupDrafter low(make_source(9), low_stats), high(make_source(9), high_stats);
    const DraftRequest requests[] = {{&low, kNoLimit}, {&high, 3}};
    // {0, 3} gives 4.439 / sqrt(61) = 0.568, and {1, 3} gives 4.539 / sqrt(72) = 0.535.
    CHECK(choose_draft_lengths(requests, 6) == Lengths{0, 3});
  }

  TEST_CASE("drafts nothing once the batch alone exceeds memory_bound_rows") {
    auto stats = make_uniform_stats(0.5);
    const PromptLookupDrafter drafter(make_source(9), stats);
    // 20 / hypot(20, 10) = 0.894, whereas one draft token gives 20.5 / hypot(21, 10) = 0.881.
    const std::vector<DraftRequest> requests(20, {&drafter, kNoLimit});
    CHECK(choose_draft_lengths(requests, 10) == Lengths(20, 0));
  }

  TEST_CASE("matches the brute-force optimum on random batches") {
    // std::mt19937 is portable, unlike the standard distributions.
    std::mt19937 rng(1);
    int32_t interior_optimum_count = 0;
    for (int32_t trial = 0; trial < 500; ++trial) {
      CAPTURE(trial);
      const size_t row_count = 1 + rng() % 4;
      std::vector<AcceptanceStats> stats(row_count);
      std::vector<PromptLookupDrafter> drafters;
      for (auto& row_stats : stats) {
        auto& drafter = drafters.emplace_back(make_source(rng() % 10), row_stats);
        Tokens output(rng() % 4);
        for (int32_t& token : output) token = 10 + rng() % 4;
        observe_output(drafter, output);
        for (float& rate : row_stats.acceptance_rates) rate = rng() % 101 / 100.f;
      }
      std::vector<DraftRequest> requests;
      for (const auto& drafter : drafters)
        requests.push_back({&drafter, static_cast<int32_t>(rng() % 8)});
      const float memory_bound_rows = std::array{1, 6, 10, 1024}[trial % 4];

      const auto lengths = choose_draft_lengths(requests, memory_bound_rows);

      REQUIRE(lengths.size() == row_count);
      for (size_t row = 0; row < row_count; ++row) {
        REQUIRE(lengths[row] >= 0);
        REQUIRE(lengths[row] <= get_max_draft_length(requests[row]));
        interior_optimum_count +=
            lengths[row] > 0 && lengths[row] < get_max_draft_length(requests[row]);
      }
      // The implementation compares float32 values, so it may resolve a near-tie differently.
      CHECK(compute_throughput(requests, lengths, memory_bound_rows) >=
            find_max_throughput(requests, memory_bound_rows) * (1 - 1e-6));
    }
    // The cases must exercise the stopping rule, not only the limits.
    CHECK(interior_optimum_count >= 100);
  }
}

TEST_SUITE("PromptLookupDrafter") {
  TEST_CASE("drafts the rest of the source") {
    CHECK(get_draft_after(make_source(4), {}) == Tokens{10, 11, 12, 13});
    CHECK(get_draft_after(make_source(4), {10, 11}) == Tokens{12, 13});
  }

  TEST_CASE("drafts nothing at or past the end of the source") {
    CHECK(get_draft_after(make_source(2), {10, 11}).empty());
    CHECK(get_draft_after(make_source(2), {10, 11, 98, 99}).empty());
    CHECK(get_draft_after(make_source(0), {99}).empty());
  }

  TEST_CASE("realigns after a substitution, a deletion and an insertion") {
    CHECK(get_draft_after(make_source(6), {10, 99}) == Tokens{12, 13, 14, 15});
    CHECK(get_draft_after(make_source(6), {10, 13}) == Tokens{14, 15});
    CHECK(get_draft_after(make_source(6), {10, 99, 11}) == Tokens{12, 13, 14, 15});
  }

  TEST_CASE("jumps far only for a longer match") {
    // Token 28 is 17 positions from the cursor, and a unigram match is worth 6.
    CHECK(get_draft_after(make_source(22), {10, 28}).at(0) == 12);
    // The bigram 28 29 is also 17 positions away, and is worth 6 * 2^3 = 48.
    CHECK(get_draft_after(make_source(22), {10, 28, 29}) == Tokens{30, 31});
  }

  TEST_CASE("skips the task prompt that the previous output did not copy") {
    AcceptanceStats stats;
    PromptLookupDrafter previous(make_source(20), stats);
    observe_output(previous, {22, 23});
    CHECK(stats.prompt_length == 12);
    CHECK(copy_draft(PromptLookupDrafter(make_source(14), stats)) == Tokens{22, 23});
    // A source that is no longer than the prompt is drafted from its start.
    CHECK(copy_draft(PromptLookupDrafter(make_source(2), stats)) == Tokens{10, 11});
  }
}

TEST_SUITE("AcceptanceStats") {
  TEST_CASE("averages the outcomes with four observations of the initial rate") {
    auto stats = make_uniform_stats(0.5);
    for (const bool is_accepted : {true, true, false, true}) stats.record_outcome(1, is_accepted);
    CHECK(stats.acceptance_rates[1] == doctest::Approx((4 * 0.5 + 3) / 8));
    CHECK(stats.acceptance_rates[0] == 0.5);
  }

  TEST_CASE("decays exponentially once the window is full") {
    auto stats = make_uniform_stats(1);
    for (int32_t index = 0; index < 1000; ++index) stats.record_outcome(0, true);
    for (int32_t index = 0; index < 100; ++index) stats.record_outcome(0, false);
    CHECK(stats.acceptance_rates[0] == doctest::Approx(std::pow(103. / 104, 100)));
  }
}

}  // namespace
}  // namespace buntai::decode
