#pragma once
#include "japanese/word.h"
#include "text/range.h"

// Grammar rules that hold in every style. They are hard-coded because a few hundred training pairs
// contain too few counterexamples to learn them. In the examples, | is the boundary being checked.
namespace buntai::japanese {

// Whether `word` cannot precede `next`: うまい|だ, しゃべら|ません, 分かりませ|が.
bool is_ill_formed_bigram(const Word& word, const Word& next);

// Whether `replacement` connects grammatically to the words on both sides of `range`.
bool can_connect(Words sentence, text::Range range, Words replacement);

// The remaining functions detect errors in an edited sentence after it is tokenized again.

// しゃべら|です
bool is_irrealis_before_desu(const Word& word, const Word& next);

// ました|です, ですー|です, where the boundary follows words[index].
bool has_double_politeness(Words words, ptrdiff_t index);

// 難しくて|ください, 思いまして|ください, ダメで|ください, where the boundary follows words[index].
bool is_request_without_verb(Words words, ptrdiff_t index);

// すごいですか|！, as a rewrite of すごい！
bool is_question_before_exclamation(const Word& word, const Word& next);

// Whether `stem`, which points into the same text as `words`, is no longer parsed as that stem:
// in 聞です MeCab finds no verb, and in やっ|てり|ます it finds a different one.
bool is_stem_misparsed(Words words, std::string_view stem);

// Whether `word` is an unknown hiragana word that crosses a boundary of `inserted_text`. MeCab
// merges hiragana that it cannot analyze into one noun, which hides the boundaries inside it from
// the other checks: ありがとう|ですか|ありがとう.
bool is_merged_into_unknown_word(const Word& word, std::string_view inserted_text);

// だ or です, in any form.
bool is_copula(const Word& word);

}  // namespace buntai::japanese
