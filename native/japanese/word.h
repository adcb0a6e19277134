#pragma once
#include <span>
#include <string>
#include <vector>

#include "text/hash.h"
#include "text/mecab/mecab.h"

namespace buntai::japanese {

using text::Morpheme;

// A morpheme with precomputed hashes, which are the keys for counting and alignment.
struct Word : Morpheme {
  explicit Word(Morpheme morpheme);

  // `pos_prefix` is a prefix of IPAdic's features: "助詞,終助詞", or "助" for both 助詞 and 助動詞.
  bool has_pos(std::string_view pos_prefix) const { return features.starts_with(pos_prefix); }
  // Returns the length in bytes of the base form without its inflectional ending, which all forms
  // share. It is 0 for a word that does not inflect or has no invariant stem (する, くる).
  size_t get_stem_length() const;

  // A verb or an adjective.
  bool is_inflectable;
  // A particle, an auxiliary verb, a symbol or whitespace.
  bool is_function_word;
  // Allomorphs of a suffix that the preceding verb selects (た, だ) have the same surface_hash.
  text::Hash surface_hash;
  // The hash of the base form if is_inflectable, and otherwise surface_hash.
  text::Hash lemma_hash;
  // surface_hash if is_function_word, and otherwise the hash of the part of speech and conjugation
  // form.
  text::Hash tag_hash;
};

using Words = std::span<const Word>;

// Runs MeCab and merges the morphemes that an edit must not split: a run of ASCII such as a URL, a
// numeral, and a grapheme cluster. The surfaces point into `text` and concatenate to it.
std::vector<Word> tokenize_words(const text::Mecab& mecab, std::string_view text);

inline std::string join_surfaces(Words words) {
  std::string text;
  for (const Word& word : words) text += word.surface;
  return text;
}

// With `lemmatize_last`, all conjugation forms of the last word give the same hash.
inline text::Hash hash_phrase(Words words, bool lemmatize_last = false) {
  text::Hash hash = 0;
  for (const Word& word : words)
    hash = text::hash_combine(
        hash, lemmatize_last && &word == &words.back() ? word.lemma_hash : word.surface_hash);
  return hash;
}

// Returns words[index], or an empty sentence-boundary word if `index` is out of range.
const Word& get_word_or_boundary(Words words, ptrdiff_t index);

}  // namespace buntai::japanese
