#include "japanese/grammar_constraints.h"

#include <algorithm>

#include "text/unicode/characters.h"

namespace buntai::japanese {
namespace {

// うまいだ, うまいな人
bool is_adjective_with_copula(const Word& word, const Word& next) {
  return word.has_pos("形容詞") && next.has_pos("助動詞") &&
         (next.surface == "だ" || next.surface == "な");
}

// 差できる, as a rewrite of 区別できる
bool loses_verbal_noun(const Word& original, const Word& replacement, const Word& next) {
  const auto verb = next.get_feature(Morpheme::kBaseForm);
  return original.has_pos("名詞,サ変接続") && replacement.has_pos("名詞") &&
         !replacement.has_pos("名詞,サ変接続") &&
         (verb == "する" || verb == "できる" || verb == "出来る");
}

// しゃべらません, しやすくません
bool is_masu_after_wrong_form(const Word& word, const Word& next) {
  if (next.get_feature(Morpheme::kConjugationType) != "特殊・マス") return false;
  const auto conjugation_type = word.get_feature(Morpheme::kConjugationType);
  // IPAdic tags the ある of である as an auxiliary verb.
  const bool is_verb = word.has_pos("動詞") || conjugation_type == "五段・ラ行アル";
  // 一段 verbs and する have the same form before ない and before ます, so either tag is accepted.
  return !is_verb || !(word.get_feature(Morpheme::kConjugationForm) == "連用形" ||
                       conjugation_type.starts_with("一段") || word.surface == "し");
}

// 分かりませが
bool is_mase_without_negation(const Word& word, const Word& next) {
  return word.surface == "ませ" && word.get_feature(Morpheme::kConjugationForm) == "未然形" &&
         next.surface != "ん";
}

// Whether `right` starts with the last one or two lemmas of `left`: 希望してい|ている
bool has_repetition_at_boundary(Words left, Words right) {
  for (size_t length = 1; length <= std::min({size_t{2}, left.size(), right.size()}); ++length) {
    if (std::ranges::equal(left.last(length), right.first(length), {}, &Word::lemma_hash,
                           &Word::lemma_hash))
      return true;
  }
  return false;
}

bool is_polite_auxiliary(const Word& word) {
  const auto conjugation_type = word.get_feature(Morpheme::kConjugationType);
  return conjugation_type == "特殊・マス" || conjugation_type == "特殊・デス";
}

}  // namespace

bool is_ill_formed_bigram(const Word& word, const Word& next) {
  return is_adjective_with_copula(word, next) || is_masu_after_wrong_form(word, next) ||
         is_mase_without_negation(word, next);
}

bool can_connect(Words sentence, text::Range range, Words replacement) {
  const Words left_context = sentence.first(range.begin), original = range.slice(sentence);
  const Words right_context = sentence.subspan(range.end);
  const Word &previous = get_word_or_boundary(sentence, range.begin - 1),
             &next = get_word_or_boundary(sentence, range.end);
  if (replacement.empty()) return !is_ill_formed_bigram(previous, next);
  // A word that was conjugated like the original has the original's tag_hash, but its `features`
  // still name the form stored in its rule, so is_ill_formed_bigram would misjudge it.
  const bool has_same_final_tag =
      replacement.back().tag_hash == original.back().tag_hash &&
      replacement.back().has_pos(original.back().get_feature(Morpheme::kPartOfSpeech));
  return !is_ill_formed_bigram(previous, replacement[0]) &&
         (has_same_final_tag || !is_ill_formed_bigram(replacement.back(), next)) &&
         !loses_verbal_noun(original.back(), replacement.back(), next) &&
         has_repetition_at_boundary(replacement, right_context) <=
             has_repetition_at_boundary(original, right_context) &&
         has_repetition_at_boundary(left_context, replacement) <=
             has_repetition_at_boundary(left_context, original);
}

bool is_irrealis_before_desu(const Word& word, const Word& next) {
  return word.is_inflectable && word.get_feature(Morpheme::kConjugationForm).starts_with("未然") &&
         next.get_feature(Morpheme::kConjugationType) == "特殊・デス";
}

bool has_double_politeness(Words words, ptrdiff_t index) {
  const Word& copula = get_word_or_boundary(words, index + 1);
  if (copula.get_feature(Morpheme::kBaseForm) != "です") return false;
  auto is_past_tense_or_long_vowel = [](const Word& word) {
    return word.get_feature(Morpheme::kConjugationType) == "特殊・タ" ||
           word.surface.starts_with("ー");
  };
  while (is_past_tense_or_long_vowel(get_word_or_boundary(words, index))) --index;
  const Word& auxiliary = get_word_or_boundary(words, index);
  // ますでしょうか, ましたでしょうか and でしたでしょうか are grammatical; ですでしょうか is not.
  const bool is_conjecture = copula.surface == "でしょ" && auxiliary.surface != "です";
  return is_polite_auxiliary(auxiliary) && !is_conjecture;
}

bool is_request_without_verb(Words words, ptrdiff_t index) {
  const Word &previous = get_word_or_boundary(words, index - 1), &word = words[index];
  const auto next_base_form =
      get_word_or_boundary(words, index + 1).get_feature(Morpheme::kBaseForm);
  if (next_base_form != "くださる" && next_base_form != "下さる") return false;
  return (word.surface == "て" || word.surface == "で") && !previous.has_pos("動詞") &&
         !(previous.has_pos("助動詞") && previous.surface == "ない");
}

bool is_question_before_exclamation(const Word& word, const Word& next) {
  return word.surface == "か" && (next.surface == "！" || next.surface == "!");
}

bool is_stem_misparsed(Words words, std::string_view stem) {
  const Word& word = *std::ranges::partition_point(
      words, [&](const Word& word) { return word.surface.end() < stem.end(); });
  return !word.is_inflectable ||
         (word.surface.begin() > stem.begin() && word.surface.end() > stem.end());
}

bool is_merged_into_unknown_word(const Word& word, std::string_view inserted_text) {
  const auto surface = word.surface;
  const bool has_overlap =
      surface.begin() < inserted_text.end() && surface.end() > inserted_text.begin();
  return has_overlap &&
         (surface.begin() < inserted_text.begin() || surface.end() > inserted_text.end()) &&
         word.get_feature(Morpheme::kBaseForm) == "*" &&
         text::is_hiragana(text::decode_character(surface, 0));
}

bool is_copula(const Word& word) {
  const auto conjugation_type = word.get_feature(Morpheme::kConjugationType);
  return conjugation_type == "特殊・ダ" || conjugation_type == "特殊・デス";
}

}  // namespace buntai::japanese
