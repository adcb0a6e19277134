#pragma once
#include <optional>
#include <string>
#include <string_view>

#include "text/unicode/utf8.h"

namespace buntai::japanese {

// Converts 二十五 to "25" and 二〇二七 to "2027". Returns nullopt unless `numeral` is an
// unambiguous kanji numeral below 10,000: 二三 means two or three.
inline std::optional<std::string> convert_numeral_to_digits(std::string_view numeral) {
  constexpr std::u32string_view kDigits = U"〇一二三四五六七八九", kUnits = U"十百千";
  constexpr int kUnitValues[] = {10, 100, 1000};
  std::string digits;
  int total = 0, last_unit_value = 10'000;
  bool is_valid = !numeral.empty();
  text::for_each_character(numeral, [&](std::string_view bytes) {
    const char32_t character = text::decode_character(bytes, 0);
    const size_t digit = kDigits.find(character), unit_index = kUnits.find(character);
    if (digit != kDigits.npos) {
      digits += static_cast<char>('0' + digit);
    } else if (unit_index != kUnits.npos && kUnitValues[unit_index] < last_unit_value &&
               digits.size() < 2) {
      last_unit_value = kUnitValues[unit_index];
      total += last_unit_value * (digits.empty() ? 1 : digits[0] - '0');
      digits.clear();
    } else {
      is_valid = false;
    }
  });
  if (!is_valid) return std::nullopt;
  if (total == 0 && digits.size() == 4) return digits;
  if (digits.size() > 1) return std::nullopt;
  return std::to_string(total + (digits.empty() ? 0 : digits[0] - '0'));
}

}  // namespace buntai::japanese
