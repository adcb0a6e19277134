#include "edit_model/ending_normalization.h"

#include "edit_model/statistics/ngram_stats.h"
#include "japanese/sentence_boundary.h"
#include "text/unicode/characters.h"

namespace buntai::edit_model {
namespace {

constexpr std::string_view kFullStop = "。";
// An ending is replaced if a full stop follows the last word's tag at least this many times as
// often.
constexpr float kMinFullStopRatio = 10;

}  // namespace

NormalizedSentence normalize_ending(const text::Mecab& mecab, const Counts& counts,
                                    std::string_view sentence) {
  const NormalizedSentence unchanged{std::string(sentence), static_cast<int32_t>(sentence.size())};
  const auto body = japanese::strip_trailing_symbols(sentence),
             ending = sentence.substr(body.size());
  if (body.empty() || ending == kFullStop ||
      !text::is_hiragana(text::decode_character_before(body, body.size()))) {
    return unchanged;
  }
  const NormalizedSentence normalized{std::string(body).append(kFullStop),
                                      static_cast<int32_t>(body.size())};
  const auto words = japanese::tokenize_words(mecab, normalized.text);
  const auto ending_words = japanese::tokenize_words(mecab, ending);
  const Word& last_word = japanese::get_word_or_boundary(words, std::ssize(words) - 2);
  const Word& symbol = japanese::get_word_or_boundary(ending_words, 0);
  // A line that does not end in a predicate, such as a heading or a name, takes no full stop.
  if (!last_word.is_inflectable && !last_word.has_pos("助動詞") &&
      !last_word.has_pos("助詞,終助詞"))
    return unchanged;

  const NgramStats stats(counts);
  const float full_stop_count = stats.get_tag_bigram_count(last_word, words.back());
  if (ending.empty())
    return full_stop_count > 0 && stats.get_tag_bigram_count(last_word, symbol) == 0 ? normalized
                                                                                     : unchanged;
  // If the style inserts or deletes this symbol, the model needs it as input.
  if (stats.is_style_marker(symbol)) return unchanged;
  const float symbol_count =
      stats.get_count(kSourceStyle, {&symbol, 1}) + stats.get_count(kTargetStyle, {&symbol, 1});
  // MeCab tags unknown symbols as nouns, which follow any verb, so the tag bigram count is capped
  // by symbol_count.
  const float ending_count = std::min(stats.get_tag_bigram_count(last_word, symbol), symbol_count);
  return full_stop_count >= kMinFullStopRatio * ending_count ? normalized : unchanged;
}

}  // namespace buntai::edit_model
