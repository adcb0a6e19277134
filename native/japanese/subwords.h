#pragma once
#include "japanese/word.h"

namespace buntai::japanese {

// The unit that the edit model keeps, deletes or inserts: a whole word, or the stem or the ending
// of a verb or adjective (泳|ぐ). An edit learned on one verb thus generalizes to its conjugation
// type.
struct Subword {
  std::string_view surface;
  const Word* word;
  bool is_stem;

  bool is_word_start() const { return surface.data() == word->surface.data(); }
};

// The result points into `words`.
inline std::vector<Subword> split_into_subwords(Words words) {
  std::vector<Subword> subwords;
  subwords.reserve(2 * words.size());
  for (const Word& word : words) {
    const size_t stem_length = word.get_stem_length();
    if (stem_length > 0) subwords.push_back({word.surface.substr(0, stem_length), &word, true});
    if (stem_length < word.surface.size())
      subwords.push_back({word.surface.substr(stem_length), &word, false});
  }
  return subwords;
}

}  // namespace buntai::japanese
