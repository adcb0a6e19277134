#pragma once
#include <string>
#include <string_view>

#include "text/unicode/characters.h"

namespace buntai::japanese {

// Returns the distinct kanji of `text`, in order of first occurrence.
inline std::u32string extract_kanji(std::string_view text) {
  std::u32string kanji;
  text::for_each_character(text, [&](std::string_view bytes) {
    const char32_t character = text::decode_character(bytes, 0);
    if (text::is_kanji(character) && kanji.find(character) == kanji.npos) kanji += character;
  });
  return kanji;
}

}  // namespace buntai::japanese
