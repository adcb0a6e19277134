#include "text/tokenizers/sentencepiece_seeds.h"

#include <algorithm>

#include "text/unicode/utf8.h"

namespace buntai::text {
namespace {

bool is_lead_byte(char byte) { return (byte & 0xC0) != 0x80; }

// Returns every suffix that starts at a character, truncated to `max_characters`, in lexicographic
// order.
std::vector<std::string_view> sort_suffixes(const std::vector<std::string>& sentences,
                                            size_t max_characters) {
  std::vector<std::string_view> suffixes;
  for (const std::string_view sentence : sentences) {
    std::vector<size_t> character_offsets;
    for (size_t offset = 0; offset < sentence.size(); ++offset) {
      if (is_lead_byte(sentence[offset])) character_offsets.push_back(offset);
    }
    for (size_t index = 0; index < character_offsets.size(); ++index) {
      const size_t end_index = index + max_characters;
      const size_t end =
          end_index < character_offsets.size() ? character_offsets[end_index] : sentence.size();
      suffixes.push_back(sentence.substr(character_offsets[index], end - character_offsets[index]));
    }
  }
  std::ranges::sort(suffixes);
  return suffixes;
}

// Returns the length in bytes, rounded down to a character boundary.
size_t measure_common_prefix(std::string_view first, std::string_view second) {
  const size_t length = std::ranges::mismatch(first, second).in1 - first.begin();
  return length == first.size() ? length : find_character_start(first, length);
}

}  // namespace

std::vector<SeedPiece> find_seed_pieces(const std::vector<std::string>& sentences,
                                        size_t max_characters) {
  // The extra character distinguishes a node at `max_characters` from a truncated deeper one.
  const auto suffixes = sort_suffixes(sentences, max_characters + 1);
  // A run of suffixes, from index `first_suffix`, with a common prefix of `prefix_length` bytes.
  struct Interval {
    size_t first_suffix, prefix_length;
  };
  std::vector<Interval> open_intervals{{0, 0}};
  std::vector<SeedPiece> seeds;
  for (size_t index = 1; index <= suffixes.size(); ++index) {
    const size_t length =
        index < suffixes.size() ? measure_common_prefix(suffixes[index - 1], suffixes[index]) : 0;
    size_t first_suffix = index - 1;
    for (; length < open_intervals.back().prefix_length; open_intervals.pop_back()) {
      first_suffix = open_intervals.back().first_suffix;
      const auto text = suffixes[first_suffix].substr(0, open_intervals.back().prefix_length);
      const size_t character_count = std::ranges::count_if(text, is_lead_byte);
      if (character_count >= 2 && character_count <= max_characters)
        seeds.push_back({text, index - first_suffix, character_count});
    }
    if (length > open_intervals.back().prefix_length)
      open_intervals.push_back({first_suffix, length});
  }
  std::ranges::stable_sort(seeds, std::ranges::greater(), [](const SeedPiece& seed) {
    return seed.frequency * seed.character_count;
  });
  return seeds;
}

}  // namespace buntai::text
