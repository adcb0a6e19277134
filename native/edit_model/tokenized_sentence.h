#pragma once
#include "edit_model/common_types.h"

namespace buntai::edit_model {

// A sentence as words, which proposals refer to, and as subwords, which are the network's tokens.
struct TokenizedSentence {
  explicit TokenizedSentence(std::vector<Word> sentence_words)
      : words(std::move(sentence_words)), subwords(japanese::split_into_subwords(words)) {
    word_starts.reserve(words.size() + 1);
    for (int32_t index = 0; index < std::ssize(subwords); ++index) {
      if (subwords[index].is_word_start()) word_starts.push_back(index);
    }
    word_starts.push_back(subwords.size());
  }
  // `subwords` point into `words`.
  TokenizedSentence(const TokenizedSentence&) = delete;

  int32_t get_word_index(size_t subword_index) const {
    return subwords[subword_index].word - words.data();
  }

  std::vector<Word> words;
  std::vector<Subword> subwords;
  // [words.size() + 1]: the index of each word's first subword, then subwords.size().
  std::vector<int32_t> word_starts;
};

}  // namespace buntai::edit_model
