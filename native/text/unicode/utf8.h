#pragma once
#include <algorithm>
#include <string>
#include <string_view>

// Except for is_valid_utf8, these functions require valid UTF-8, which both Node-API and a UTF-8
// dictionary guarantee. A "character" is one code point, and offsets are in bytes.
namespace buntai::text {

// Returns the offset of the character that contains the byte at `offset`.
inline size_t find_character_start(std::string_view text, size_t offset) {
  while (offset > 0 && (text[offset] & 0xC0) == 0x80) --offset;
  return offset;
}

// Decodes the character that starts at `offset`.
inline char32_t decode_character(std::string_view text, size_t offset) {
  const auto lead_byte = static_cast<unsigned char>(text[offset]);
  if (lead_byte < 0x80) return lead_byte;
  const int continuation_count = lead_byte >= 0xF0 ? 3 : lead_byte >= 0xE0 ? 2 : 1;
  char32_t character = lead_byte & (0x3F >> continuation_count);
  for (const char byte : text.substr(offset + 1, continuation_count))
    character = character << 6 | (byte & 0x3F);
  return character;
}

// Decodes the character that ends at `offset`, which must be positive.
inline char32_t decode_character_before(std::string_view text, size_t offset) {
  return decode_character(text, find_character_start(text, offset - 1));
}

// Returns an empty view if `text` is empty.
inline std::string_view get_first_character(std::string_view text) {
  size_t end = std::min<size_t>(1, text.size());
  while (end < text.size() && (text[end] & 0xC0) == 0x80) ++end;
  return text.substr(0, end);
}

// Calls `visit(bytes)` with a view into `text` for each character.
inline void for_each_character(std::string_view text, auto visit) {
  while (!text.empty()) {
    const auto character = get_first_character(text);
    visit(character);
    text.remove_prefix(character.size());
  }
}

// Validates bytes that a model generated. Overlong encodings and surrogates are invalid.
inline bool is_valid_utf8(std::string_view bytes) {
  bool is_valid = true;
  for_each_character(bytes, [&](std::string_view character) {
    const auto lead_byte = static_cast<unsigned char>(character[0]);
    const size_t expected_size = lead_byte < 0x80   ? 1
                                 : lead_byte < 0xC2 ? 0
                                 : lead_byte < 0xE0 ? 2
                                 : lead_byte < 0xF0 ? 3
                                                    : 4;
    is_valid = is_valid && character.size() == expected_size && character < "\xF4\x90" &&
               !(lead_byte == 0xE0 && character < "\xE0\xA0") &&
               !(lead_byte == 0xED && character > "\xED\xA0") &&
               !(lead_byte == 0xF0 && character < "\xF0\x90");
  });
  return is_valid;
}

inline void replace_all(std::string& text, std::string_view pattern, std::string_view replacement) {
  std::string result;
  size_t offset = 0;
  for (size_t match; (match = text.find(pattern, offset)) != text.npos;
       offset = match + pattern.size()) {
    result.append(text, offset, match - offset).append(replacement);
  }
  text = result.append(text, offset);
}

}  // namespace buntai::text
