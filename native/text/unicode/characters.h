#pragma once
#include <algorithm>
#include <string>
#include <string_view>

#include "text/unicode/utf8.h"

namespace buntai::text {

inline bool is_ascii_digit(char32_t character) { return character >= '0' && character <= '9'; }

inline bool is_ascii_letter(char32_t character) {
  return (character | 0x20) >= 'a' && (character | 0x20) <= 'z';
}

// Printable ASCII other than the space.
inline bool is_ascii_graphic(char32_t character) { return character > 0x20 && character < 0x7F; }

// The CJK Unified Ideographs block, without its extensions.
inline bool is_kanji(char32_t character) { return character >= 0x4E00 && character <= 0x9FFF; }

// CJK punctuation, hiragana, katakana and kanji.
inline bool is_japanese(char32_t character) {
  return (character >= 0x3000 && character <= 0x30FF) || is_kanji(character);
}

inline bool is_hiragana(char32_t character) { return character >= U'ぁ' && character <= U'ゟ'; }

// Whether `character` extends the grapheme cluster of the preceding character.
inline bool is_grapheme_extender(char32_t character) {
  constexpr std::pair<char32_t, char32_t> kRanges[] = {
      {0x0300, 0x036F},    // Combining accents
      {0x200C, 0x200D},    // Joiners
      {0x20D0, 0x20FF},    // Combining marks for symbols, such as the keycap
      {0x3099, 0x309A},    // Combining voicing marks
      {0xFE00, 0xFE0F},    // Variation selectors
      {0xFF9E, 0xFF9F},    // Half-width voicing marks
      {0x1F3FB, 0x1F3FF},  // Skin tones
      {0xE0020, 0xE01EF},  // Tags and ideographic variation selectors
  };
  return std::ranges::any_of(
      kRanges, [&](auto range) { return character >= range.first && character <= range.second; });
}

inline bool are_in_same_grapheme(char32_t character, char32_t next) {
  constexpr char32_t kZeroWidthJoiner = 0x200D;
  return character == kZeroWidthJoiner || is_grapheme_extender(next);
}

// Whether a grapheme cluster starts at byte `offset`, or `text` ends there.
inline bool is_grapheme_boundary(std::string_view text, size_t offset) {
  if (offset == 0 || offset == text.size()) return true;
  return find_character_start(text, offset) == offset &&
         !are_in_same_grapheme(decode_character_before(text, offset),
                               decode_character(text, offset));
}

// Returns the UTF-8 encoding of the full-width form of a graphic ASCII character.
inline std::string to_full_width(char ascii) {
  const int offset = ascii - ' ';
  return {'\xEF', static_cast<char>(0xBC + (offset >> 6)), static_cast<char>(0x80 | (offset & 63))};
}

}  // namespace buntai::text
