#include "text/unicode/widths.h"

#include "text/unicode/characters.h"

namespace buntai::text {
namespace {

size_t get_width_class(char ascii) {
  return is_ascii_digit(ascii) ? '0' : is_ascii_letter(ascii) ? 'a' : ascii;
}

}  // namespace

WidthConverter::WidthConverter(const NormalizedText& normalized_source,
                               std::string_view folded_punctuation) {
  bool has_japanese = false;
  for (const auto& [surface, first_char, char_count] : normalized_source.spans) {
    if (char_count != 1) continue;
    const auto& text = normalized_source.chars[first_char].text;
    has_japanese = has_japanese || is_japanese(decode_character(text, 0));
    if (!is_ascii_graphic(text[0])) continue;
    auto& width = widths_[get_width_class(text[0])];
    const char32_t original = decode_character(surface, 0);
    if (original < 0x80) width = kHalfWidth;
    if (original >= U'！' && original <= U'～' && width == kNotInSource) width = kFullWidth;
  }
  for (const char punctuation : has_japanese ? folded_punctuation : "") {
    if (punctuation == '.') {
      restore_ellipsis_ = normalized_source.source.find("...") == std::string_view::npos;
    } else if (widths_[punctuation] == kNotInSource) {
      widths_[punctuation] = kFullWidth;
    }
  }
}

std::string WidthConverter::convert_text(std::string inserted_text) const {
  if (restore_ellipsis_) replace_all(inserted_text, "...", "…");
  std::string text;
  for (const char byte : inserted_text) {
    const bool is_full_width =
        is_ascii_graphic(byte) && widths_[get_width_class(byte)] == kFullWidth;
    text += is_full_width ? to_full_width(byte) : std::string(1, byte);
  }
  return text;
}

}  // namespace buntai::text
