#pragma once
#include <memory>
#include <unordered_set>

#include "text/mecab/mecab.h"
#include "text/tokenizers/tokenizer.h"
#include "text/tokenizers/vocabulary.h"

namespace buntai::text {

// Tokens are MeCab's morphemes and the whitespace between them. Sources and targets share one
// vocabulary.
class WordTokenizer : public Tokenizer {
 public:
  // `placeholder_count` ids represent the out-of-vocabulary words of each source, so that the model
  // can copy them. If it is positive, a word that occurs in only one training pair, unchanged,
  // stays out of the vocabulary, which provides training examples for the placeholders.
  WordTokenizer(std::shared_ptr<Mecab> mecab, SerializedVocabulary serialized_vocabulary,
                int32_t placeholder_count);

  void add_training_pairs(Texts sources, Texts targets, const ParallelContext& parallel) override;
  void add_unpaired_text(Style, Texts texts, const ParallelContext& parallel) override {
    add_training_pairs(texts, texts, parallel);
  }
  SerializedVocabulary serialize_vocabulary() const override {
    return {{"words", vocabulary_.get_entries()}};
  }
  int32_t get_source_vocabulary_size() const override { return vocabulary_.size(); }
  int32_t get_target_vocabulary_size() const override { return vocabulary_.size(); }

  int32_t get_source_column_count() const override { return 1; }
  std::vector<int32_t> encode_source(std::string_view source) const override;
  EncodedPair encode_pair(std::string_view source, std::string_view target,
                          float proposal_dropout) const override;
  // The text is empty if `output` contains a special id or an unassigned placeholder.
  EditedText decode_with_edits(std::string_view source,
                               std::span<const int32_t> output) const override;

 private:
  void add_pair_words(std::span<const Morpheme> source, std::span<const Morpheme> target);
  // Returns [placeholder_count]: the source word of each placeholder, or empty if it is unassigned.
  std::vector<std::string_view> assign_placeholders(std::string_view source) const;
  std::vector<int32_t> encode_text(std::string_view text,
                                   std::span<const std::string_view> placeholder_words) const;
  // Returns the word of each id, or an empty vector if any id has no word.
  std::vector<std::string> decode_words(std::span<const int32_t> output,
                                        std::span<const std::string_view> placeholder_words) const;

  std::shared_ptr<Mecab> mecab_;
  int32_t placeholder_count_;
  Vocabulary vocabulary_;
  std::unordered_set<std::string> seen_source_words_;
};

}  // namespace buntai::text
