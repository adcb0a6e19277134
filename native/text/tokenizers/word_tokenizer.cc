#include "text/tokenizers/word_tokenizer.h"

#include <algorithm>

#include "core/token_ids.h"
#include "text/hash.h"

namespace buntai::text {
namespace {

std::string join_words(std::span<const std::string> words) {
  std::string text;
  for (const auto& word : words) text += word;
  return text;
}

}  // namespace

WordTokenizer::WordTokenizer(std::shared_ptr<Mecab> mecab,
                             SerializedVocabulary serialized_vocabulary, int32_t placeholder_count)
    : mecab_(std::move(mecab)),
      placeholder_count_(placeholder_count),
      vocabulary_(core::kFirstWordId + placeholder_count, serialized_vocabulary["words"]) {}

void WordTokenizer::add_training_pairs(Texts sources, Texts targets,
                                       const ParallelContext& parallel) {
  core::require(sources.size() == targets.size(), "one target per source");
  auto parse_pair = [&](size_t index) {
    return std::pair(mecab_->parse(sources[index]), mecab_->parse(targets[index]));
  };
  for (const auto& [source, target] : parallel.map(sources.size(), parse_pair))
    add_pair_words(source, target);
}

void WordTokenizer::add_pair_words(std::span<const Morpheme> source,
                                   std::span<const Morpheme> target) {
  for (const auto* side : {&source, &target}) {
    for (const auto& [word, features] : *side) {
      const bool is_on_both_sides =
          std::ranges::count(side == &source ? target : source, word, &Morpheme::surface) > 0;
      if (placeholder_count_ == 0 || !is_on_both_sides ||
          seen_source_words_.contains(std::string(word)))
        vocabulary_.add_entry(word);
    }
  }
  if (placeholder_count_ == 0) return;
  for (const auto& morpheme : source) seen_source_words_.emplace(morpheme.surface);
}

std::vector<std::string_view> WordTokenizer::assign_placeholders(std::string_view source) const {
  std::vector<std::string_view> placeholder_words(placeholder_count_);
  // Starting at a pseudorandom index trains all placeholders equally often.
  const size_t first_index = hash_combine(hash_string(source), 1) >> 32;
  int32_t assigned_count = 0;
  if (placeholder_count_ == 0) return placeholder_words;
  for (const auto& [word, features] : mecab_->parse(source)) {
    if (assigned_count < placeholder_count_ && !vocabulary_.find_id(word) &&
        std::ranges::count(placeholder_words, word) == 0)
      placeholder_words[(first_index + assigned_count++) % placeholder_count_] = word;
  }
  return placeholder_words;
}

std::vector<int32_t> WordTokenizer::encode_text(
    std::string_view text, std::span<const std::string_view> placeholder_words) const {
  std::vector<int32_t> ids;
  for (const auto& [word, features] : mecab_->parse(text)) {
    const int32_t placeholder_index =
        std::ranges::find(placeholder_words, word) - placeholder_words.begin();
    ids.push_back(vocabulary_.find_id(word).value_or(placeholder_index < placeholder_count_
                                                         ? core::kFirstWordId + placeholder_index
                                                         : core::kUnknownId));
  }
  ids.push_back(core::kEosId);
  return ids;
}

std::vector<int32_t> WordTokenizer::encode_source(std::string_view source) const {
  return encode_text(source, assign_placeholders(source));
}

EncodedPair WordTokenizer::encode_pair(std::string_view source, std::string_view target,
                                       float /*proposal_dropout*/) const {
  const auto placeholder_words = assign_placeholders(source);
  return {encode_text(source, placeholder_words), encode_text(target, placeholder_words)};
}

std::vector<std::string> WordTokenizer::decode_words(
    std::span<const int32_t> output, std::span<const std::string_view> placeholder_words) const {
  std::vector<std::string> words;
  for (const int32_t id : output) {
    const size_t placeholder_index = id - core::kFirstWordId;
    const bool is_placeholder = placeholder_index < placeholder_words.size();
    if (id < core::kFirstWordId || (is_placeholder && placeholder_words[placeholder_index].empty()))
      return {};
    words.emplace_back(is_placeholder ? placeholder_words[placeholder_index]
                                      : std::string_view(vocabulary_.get_entry(id)));
  }
  return words;
}

EditedText WordTokenizer::decode_with_edits(std::string_view source,
                                            std::span<const int32_t> output) const {
  const auto placeholder_words = assign_placeholders(source);
  const auto words = decode_words(output, placeholder_words);
  auto result = extract_edits(source, join_words(words), words);
  if (result.edits.empty()) return result;
  for (const auto& [word, features] : mecab_->parse(source)) {
    if (vocabulary_.find_id(word) || std::ranges::count(placeholder_words, word) > 0) continue;
    const int32_t begin = word.data() - source.data(), end = begin + word.size();
    for (EditSpan& edit : result.edits)
      edit.deletes_unknown_word |= edit.source_bytes.begin < end && edit.source_bytes.end > begin;
  }
  return result;
}

}  // namespace buntai::text
