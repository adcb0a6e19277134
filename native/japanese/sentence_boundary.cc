#include "japanese/sentence_boundary.h"

#include "text/unicode/characters.h"

namespace buntai::japanese {
namespace {

// Symbols, emoji, spaces, and Latin letters such as those of w or a URL. Question marks, commas and
// closing quotes are excluded because they affect the grammar.
bool is_trailing_symbol(char32_t character) {
  if (std::u32string_view(U"?？,，\"”’)）]］｣").find(character) != std::u32string_view::npos)
    return false;
  if (std::u32string_view(U"　。〜・ー").find(character) != std::u32string_view::npos) return true;
  const bool is_kanji_or_half_width_kana = (character >= 0x3400 && character <= 0x9FFF) ||
                                           (character >= 0xFF66 && character <= 0xFF9F) ||
                                           (character >= 0x20000 && character <= 0x3FFFF);
  return !text::is_japanese(character) && !is_kanji_or_half_width_kana &&
         !text::is_ascii_digit(character) && !(character >= U'０' && character <= U'９');
}

// Returns the length in bytes of an emoticon or a short parenthetical at the end of `sentence`,
// such as (^^) or （笑）, or 0 if there is none.
size_t get_trailing_parenthetical_length(std::string_view sentence) {
  constexpr int kMaxJapaneseCharacters = 2;
  for (const auto& [opening, closing] : {std::pair{"(", ")"}, {"（", "）"}}) {
    const size_t begin = sentence.ends_with(closing) ? sentence.rfind(opening) : sentence.npos;
    if (begin == sentence.npos) continue;
    int japanese_count = 0;
    text::for_each_character(sentence.substr(begin), [&](std::string_view character) {
      japanese_count +=
          text::is_japanese(text::decode_character(character, 0)) && character != "・";
    });
    if (japanese_count <= kMaxJapaneseCharacters) return sentence.size() - begin;
  }
  return 0;
}

}  // namespace

std::string_view strip_trailing_symbols(std::string_view sentence) {
  while (!sentence.empty()) {
    const size_t last_offset = text::find_character_start(sentence, sentence.size() - 1);
    const size_t suffix_length = is_trailing_symbol(text::decode_character(sentence, last_offset))
                                     ? sentence.size() - last_offset
                                     : get_trailing_parenthetical_length(sentence);
    if (suffix_length == 0) break;
    sentence.remove_suffix(suffix_length);
  }
  return sentence;
}

bool may_be_sentence_boundary(const Word& previous, const Word& next) {
  const auto form = previous.get_feature(Morpheme::kConjugationForm);
  const bool may_end_sentence =
      form == "基本形" || form.starts_with("命令") || previous.has_pos("助詞,終助詞");
  const bool is_next_dependent =
      next.has_pos("助") || next.get_feature(Morpheme::kPosSubcategory1) == "非自立" ||
      std::u32string_view(U"。、．，！？!?」』").find(text::decode_character(next.surface, 0)) !=
          std::u32string_view::npos;
  return may_end_sentence && !is_next_dependent;
}

}  // namespace buntai::japanese
