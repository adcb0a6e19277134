#include "edit_model/statistics/marked_phrases.h"

#include "japanese/kanji.h"

namespace buntai::edit_model {
namespace {

// The magnitude of the log frequency ratio from which a phrase is marked for one style.
constexpr float kMarkedLogRatio = 0.5f;

// Excludes proper nouns and numerals, whose meaning changes with any change of characters, and
// words that are not in the dictionary.
bool is_common_content_word(const Word& word) {
  return !word.is_function_word && !word.has_pos("名詞,固有名詞") && !word.has_pos("名詞,数") &&
         !word.get_feature(Morpheme::kReading).empty();
}

}  // namespace

std::vector<Range> find_source_marked_ranges(const NgramStats& stats, Words sentence,
                                             int32_t index) {
  const Words unigram = sentence.subspan(index, 1);
  if (!is_common_content_word(unigram[0])) return {};
  if (stats.get_count(kTargetStyle, unigram) > 0 &&
      stats.get_log_frequency_ratio(unigram) > -kMarkedLogRatio)
    return {};
  std::vector<Range> ranges{{index, index + 1}};
  if (unigram[0].has_pos("名詞,サ変接続") &&
      japanese::get_word_or_boundary(sentence, index + 1).get_feature(Morpheme::kBaseForm) ==
          "する")
    ranges.push_back({index, index + 2});
  return ranges;
}

bool is_target_phrase(const NgramStats& stats, Words phrase) {
  if (!is_common_content_word(phrase.front()) || !is_common_content_word(phrase.back()))
    return false;
  // An n-gram that contains a topic particle is a clause, not a phrase.
  if (std::ranges::any_of(phrase, [](const Word& word) { return word.has_pos("助詞,係助詞"); }))
    return false;
  const float count = stats.get_count(kTargetStyle, phrase);
  return phrase.size() == 1 ? count > 0
                            : count > 1 && stats.get_log_frequency_ratio(phrase) > kMarkedLogRatio;
}

bool can_substitute(Words target_phrase, Words source_phrase) {
  const Word &last_target = target_phrase.back(), &last_source = source_phrase.back();
  if (std::ranges::count(target_phrase, source_phrase[0].lemma_hash, &Word::lemma_hash) > 0)
    return false;
  // 出席する → 参加する is redundant with 出席 → 参加.
  if (source_phrase.size() > 1 && last_target.lemma_hash == last_source.lemma_hash) return false;
  return (!last_target.is_inflectable && !last_source.is_inflectable) ||
         last_source.has_pos(last_target.get_feature(Morpheme::kPartOfSpeech));
}

Hash hash_edit_pattern(Words source, Words target) {
  if (source.size() == 1 && target.size() == 1 && source[0].has_pos("名詞,数") &&
      target[0].has_pos("名詞,数"))
    return hash_combine(japanese::extract_kanji(source[0].surface).empty(),
                        text::decode_character(target[0].surface, 0) >> 8);
  const auto source_kanji = japanese::extract_kanji(japanese::join_surfaces(source));
  Hash hash = 0;
  bool preserves_kanji = false;
  for (const Word& word : target) {
    const bool shares_kanji =
        japanese::extract_kanji(word.surface).find_first_of(source_kanji) != source_kanji.npos;
    hash = hash_combine(hash, shares_kanji ? hash_string(word.get_feature(Morpheme::kPartOfSpeech))
                                           : word.lemma_hash);
    preserves_kanji |= shares_kanji;
  }
  return preserves_kanji
             ? hash_combine(hash, hash_string(source.back().get_feature(Morpheme::kPartOfSpeech)),
                            source.size())
             : 0;
}

}  // namespace buntai::edit_model
