#pragma once
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace buntai::text {

// The replacements of NEologd normalization. JavaScript builds them, since it has the Unicode data.
struct NeologdTables {
  // A key is one character, or a half-width kana followed by its voicing mark.
  std::map<std::string, std::string> characters;
  // Consecutive characters that have the same replacement collapse into one copy of it.
  std::map<std::string, std::string> runs;
};

// Normalized text with a byte-level offset mapping.
struct TextWithOffsets {
  std::string text;
  // [text.size() + 1]: the offset in the original text of each byte, and of the end.
  std::vector<size_t> source_offsets;
};

// Applies `tables`, trims the text, and removes spaces adjacent to Japanese characters.
TextWithOffsets normalize_neologd(const NeologdTables& tables, std::string_view text);

}  // namespace buntai::text
