#include "japanese/word.h"

#include <algorithm>

#include "japanese/conjugation.h"
#include "text/unicode/characters.h"

namespace buntai::japanese {
namespace {

bool is_numeral(const Morpheme& morpheme) { return morpheme.features.starts_with("名詞,数,"); }

// Whether `morphemes` end in one digit and a comma, which start an approximate number if a numeral
// follows: 二、三百 means 200 or 300.
bool ends_with_approximation_prefix(std::span<const Morpheme> morphemes) {
  return morphemes.size() > 1 && morphemes.back().surface == "、" &&
         is_numeral(morphemes.end()[-2]) &&
         morphemes.end()[-2].surface.size() == std::size("二") - 1;
}

bool are_inseparable(std::string_view left, std::string_view right) {
  const char32_t last = text::decode_character_before(left, left.size());
  const char32_t first = text::decode_character(right, 0);
  return (text::is_ascii_graphic(last) && text::is_ascii_graphic(first)) ||
         text::are_in_same_grapheme(last, first);
}

}  // namespace

Word::Word(Morpheme morpheme)
    : Morpheme(morpheme),
      is_inflectable(has_pos("動詞") || has_pos("形容詞")),
      is_function_word(features.empty() || has_pos("助") || has_pos("記号")) {
  using text::hash_combine, text::hash_string;
  const auto canonical_suffix = get_canonical_suffix(morpheme);
  surface_hash = hash_string(canonical_suffix ? *canonical_suffix : surface);
  lemma_hash = is_inflectable ? hash_combine(hash_string(get_feature(kBaseForm)), 1) : surface_hash;
  tag_hash = is_function_word ? surface_hash
                              : hash_combine(hash_string(get_feature(kPartOfSpeech)),
                                             hash_string(get_feature(kPosSubcategory1)),
                                             hash_string(get_feature(kConjugationForm)));
}

size_t Word::get_stem_length() const {
  const auto base_form = is_inflectable ? get_feature(kBaseForm) : "";
  if (base_form.empty()) return 0;
  auto stem = base_form.substr(0, text::find_character_start(base_form, base_form.size() - 1));
  // In やってくる and 愛する, the ending has two characters.
  const auto conjugation_type = get_feature(kConjugationType);
  if (!stem.empty() && (conjugation_type == "カ変・クル" || conjugation_type.starts_with("サ変")))
    stem = stem.substr(0, text::find_character_start(stem, stem.size() - 1));
  return surface.starts_with(stem) ? stem.size() : 0;
}

std::vector<Word> tokenize_words(const text::Mecab& mecab, std::string_view text) {
  const auto morphemes = mecab.parse(text);
  std::vector<Morpheme> merged;
  merged.reserve(morphemes.size());
  for (const Morpheme& next : morphemes) {
    if (next.surface.empty()) continue;
    if (is_numeral(next) && ends_with_approximation_prefix(merged)) {
      const size_t comma_length = merged.back().surface.size();
      merged.pop_back();
      auto& digit = merged.back().surface;
      digit = {digit.data(), digit.size() + comma_length};
    }
    // Numerals are merged so that a rule for 十 cannot rewrite 十五 as １０五.
    const bool continues_numeral = !merged.empty() && is_numeral(merged.back()) && is_numeral(next);
    if (merged.empty() ||
        !(continues_numeral || are_inseparable(merged.back().surface, next.surface))) {
      merged.push_back(next);
      continue;
    }
    auto& [surface, features] = merged.back();
    surface = {surface.data(), surface.size() + next.surface.size()};
    // The dictionary's reading and base form describe only the first morpheme, so they are
    // discarded.
    features = continues_numeral ? "名詞,数,*,*,*,*" : "名詞,固有名詞";
  }
  return {merged.begin(), merged.end()};
}

const Word& get_word_or_boundary(Words words, ptrdiff_t index) {
  static const Word boundary(Morpheme{});
  return index >= 0 && index < std::ssize(words) ? words[index] : boundary;
}

}  // namespace buntai::japanese
