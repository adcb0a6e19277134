#include "text/unicode/neologd.h"

#include "text/unicode/characters.h"

namespace buntai::text {
namespace {

enum class Script { kJapanese, kLatin, kOther };

// NEologd removes spaces at a stage where ASCII punctuation is full-width and quotes are curly, so
// punctuation counts as Japanese and quotes as neither script.
Script get_script(char32_t character) {
  if (character == '"' || character == '\'') return Script::kOther;
  if (character < 0x80) {
    const bool is_punctuation = is_ascii_graphic(character) && character != '\\' &&
                                !is_ascii_letter(character) && !is_ascii_digit(character);
    return is_punctuation ? Script::kJapanese : Script::kLatin;
  }
  const bool is_width_variant = character == U'¥' || (character >= 0xFF00 && character <= 0xFFEF);
  return is_width_variant || is_japanese(character) ? Script::kJapanese : Script::kOther;
}

bool needs_space(std::string_view left, std::string_view right) {
  if (left.empty()) return false;
  const Script left_script = get_script(decode_character_before(left, left.size()));
  const Script right_script = get_script(decode_character(right, 0));
  return left_script == Script::kOther || right_script == Script::kOther ||
         (left_script == Script::kLatin && right_script == Script::kLatin);
}

struct Replacement {
  std::string_view text;
  size_t consumed_bytes;
};

// Returns the replacement of the longest prefix of `text` that `tables` match, or else the first
// character.
Replacement replace_prefix(const NeologdTables& tables, std::string_view text) {
  const auto first = get_first_character(text);
  if (const auto run = tables.runs.find(std::string(first)); run != tables.runs.end()) {
    size_t end = first.size();
    while (end < text.size()) {
      const auto next = tables.runs.find(std::string(get_first_character(text.substr(end))));
      if (next == tables.runs.end() || next->second != run->second) break;
      end += next->first.size();
    }
    return {run->second, end};
  }
  const auto second = get_first_character(text.substr(first.size()));
  for (const auto key : {text.substr(0, first.size() + second.size()), first}) {
    const auto entry = tables.characters.find(std::string(key));
    if (entry != tables.characters.end()) return {entry->second, key.size()};
  }
  return {first, first.size()};
}

}  // namespace

TextWithOffsets normalize_neologd(const NeologdTables& tables, std::string_view text) {
  TextWithOffsets result;
  auto append_text = [&](std::string_view replacement, size_t source_offset) {
    result.text += replacement;
    result.source_offsets.resize(result.text.size(), source_offset);
  };
  size_t emitted_end = 0;  // The range [emitted_end, offset) of `text` contains only spaces.
  for (size_t offset = 0; offset < text.size();) {
    const auto [replacement, consumed_bytes] = replace_prefix(tables, text.substr(offset));
    if (replacement != " ") {
      if (emitted_end < offset && needs_space(result.text, replacement))
        append_text(" ", emitted_end);
      append_text(replacement, offset);
      emitted_end = offset + consumed_bytes;
    }
    offset += consumed_bytes;
  }
  result.source_offsets.push_back(emitted_end);
  return result;
}

}  // namespace buntai::text
