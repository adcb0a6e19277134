#pragma once
#include "edit_model/statistics/ngram_stats.h"

// Selects, from n-gram statistics alone, the phrases to replace and their possible replacements. A
// source-marked word is one that the target style lacks or uses markedly less than the source
// style.
namespace buntai::edit_model {

// If sentence[index] is source-marked, returns its range, and also the range that includes a
// following する if it is a verbal noun.
std::vector<Range> find_source_marked_ranges(const NgramStats& stats, Words sentence,
                                             int32_t index);

// Whether `phrase` is a word that occurs in the target style, or an n-gram that is markedly more
// frequent in it.
bool is_target_phrase(const NgramStats& stats, Words phrase);

// Calls `visit(range)` for each target phrase in `sentence`.
void for_each_target_phrase(const NgramStats& stats, Words sentence, auto visit) {
  const auto word_count = static_cast<int32_t>(sentence.size());
  for (int32_t begin = 0; begin < word_count; ++begin) {
    for (int32_t end = begin + 1;
         end <= std::min<int32_t>(word_count, begin + NgramStats::kMaxOrder); ++end) {
      if (is_target_phrase(stats, Range{begin, end}.slice(sentence))) visit(Range{begin, end});
    }
  }
}

// Whether the two phrases have different lemmas and end in grammatically interchangeable parts of
// speech.
bool can_substitute(Words target_phrase, Words source_phrase);

// Hashes the pattern of an edit that preserves kanji, such as 右手 → 右の手, by abstracting the
// words that share kanji to their parts of speech. For a numeral it hashes the scripts of both
// sides. Returns 0 for any other edit.
Hash hash_edit_pattern(Words source, Words target);

}  // namespace buntai::edit_model
