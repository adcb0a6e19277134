#include "edit_model/grammar_checker.h"

#include <algorithm>

#include "japanese/grammar_constraints.h"
#include "text/unicode/characters.h"

namespace buntai::edit_model {
namespace {

// ですよ|です, あります|て. Bigrams after a noun or before a symbol are exempt because almost any
// tag is valid there, and those before ます because a separate constraint covers them. Other words
// have few valid neighboring tags, so even a small corpus contains them all.
bool is_unseen_tag_bigram(const NgramStats& stats, const Word& word, const Word& next) {
  if (word.features.empty() || next.features.empty()) return false;
  const bool is_before_symbol = next.has_pos("記号")
                                    ? !next.has_pos("記号,読点")
                                    : !text::is_japanese(text::decode_character(next.surface, 0));
  return !is_before_symbol && !word.has_pos("名詞") && !word.has_pos("記号,括弧閉") &&
         next.get_feature(Morpheme::kConjugationType) != "特殊・マス" &&
         stats.get_tag_bigram_count(word, next) <= 0;
}

// All copulas count as one tag for `next`, because a word that can precede one can precede the
// others.
bool contains_tag_bigram(Words sentence, const Word& word, const Word& next) {
  auto matches_bigram = [&](const Word& left, const Word& right) {
    return left.tag_hash == word.tag_hash &&
           (right.tag_hash == next.tag_hash ||
            (japanese::is_copula(right) && japanese::is_copula(next)));
  };
  return std::ranges::adjacent_find(sentence, matches_bigram) != sentence.end();
}

}  // namespace

bool GrammarChecker::is_ungrammatical(const EditToCheck& edit) {
  if (rewrite_words_.empty()) rewrite_words_ = japanese::tokenize_words(mecab_, rewrite_);
  const Words words = rewrite_words_;
  if (!edit.preceding_stem.empty() && japanese::is_stem_misparsed(words, edit.preceding_stem))
    return true;
  const auto edit_begin = edit.inserted_text.begin(), edit_end = edit.inserted_text.end();
  auto ends_before_edit = [&](const Word& word) { return word.surface.end() < edit_begin; };
  for (ptrdiff_t index = std::ranges::partition_point(words, ends_before_edit) - words.begin();
       index < std::ssize(words) && words[index].surface.begin() <= edit_end; ++index) {
    const Word &word = words[index], &next = japanese::get_word_or_boundary(words, index + 1);
    // This is also checked one word past the edit, since です may come from the source, as in
    // なかったです.
    if (japanese::has_double_politeness(words, index)) return true;
    if (japanese::is_merged_into_unknown_word(word, edit.inserted_text)) return true;
    if (word.surface.end() > edit_end) break;
    if ((edit.is_token_edit && japanese::is_ill_formed_bigram(word, next)) ||
        japanese::is_irrealis_before_desu(word, next) ||
        japanese::is_request_without_verb(words, index) ||
        (word.surface.begin() >= edit_begin &&
         japanese::is_question_before_exclamation(word, next)))
      return true;
    if (is_unseen_tag_bigram(stats_, word, next) && !contains_tag_bigram(source_, word, next))
      return true;
  }
  return false;
}

}  // namespace buntai::edit_model
