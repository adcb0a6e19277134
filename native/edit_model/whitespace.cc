#include "edit_model/whitespace.h"

#include "edit_model/statistics/ngram_stats.h"
#include "japanese/sentence_boundary.h"
#include "text/unicode/characters.h"

namespace buntai::edit_model {
namespace {

// Whitespace before a tag is kept if it precedes at least this fraction of the tag's occurrences.
constexpr float kMinWhitespaceFraction = 0.1f;

// The tab and Unicode's space separators (Zs).
bool is_whitespace(char32_t character) {
  return (character >= 0x2000 && character <= 0x200A) ||
         std::u32string_view(U"\t \u00A0\u1680\u202F\u205F\u3000").find(character) !=
             std::u32string_view::npos;
}

// Returns the interior runs of whitespace that are adjacent to a Japanese character.
std::vector<Range> find_whitespace_runs(std::string_view text) {
  std::vector<Range> runs;
  text::for_each_character(text, [&](std::string_view character) {
    if (!is_whitespace(text::decode_character(character, 0))) return;
    const int32_t begin = character.data() - text.data();
    if (runs.empty() || runs.back().end < begin) runs.push_back({begin, begin});
    runs.back().end += character.size();
  });
  std::erase_if(runs, [&](Range run) {
    if (run.begin == 0 || run.end == std::ssize(text)) return true;
    const char32_t previous = text::decode_character_before(text, run.begin);
    const char32_t next = text::decode_character(text, run.end);
    return text::are_in_same_grapheme(previous, next) ||
           !(text::is_japanese(previous) || text::is_japanese(next));
  });
  return runs;
}

std::string remove_ranges(std::string_view text, std::span<const Range> ranges) {
  std::string result;
  int32_t offset = 0;
  for (const Range range : ranges) {
    result += text.substr(offset, range.begin - offset);
    offset = range.end;
  }
  return result.append(text.substr(offset));
}

// Returns the word that contains byte `offset` of `text`, which `words` point into.
const Word& find_word(Words words, std::string_view text, int32_t offset) {
  return *std::ranges::partition_point(
      words, [&](const Word& word) { return word.surface.end() <= text.begin() + offset; });
}

bool is_word_boundary(Words words, std::string_view text, int32_t offset) {
  return offset == std::ssize(text) ||
         find_word(words, text, offset).surface.data() == text.data() + offset;
}

// `whitespace` is an element of `words`, which are tokenized as the training sources are.
bool is_whitespace_attested(const NgramStats& stats, Words words, const Word& whitespace) {
  const Word& next = japanese::get_word_or_boundary(words, &whitespace - words.data() + 1);
  return stats.is_style_marker(whitespace) ||
         (stats.get_count(kSourceStyle, {&whitespace, 1}) > 0 &&
          stats.get_tag_bigram_count(whitespace, next) >=
              kMinWhitespaceFraction * stats.get_tag_count(next));
}

}  // namespace

CompactSentence remove_whitespace(const text::Mecab& mecab, const Counts& counts,
                                  std::string_view source) {
  const auto runs = find_whitespace_runs(source);
  if (runs.empty()) return {std::string(source), {}};
  // MeCab connects words across ASCII spaces, and treats any other whitespace as a word.
  std::string spaced_text(source);
  for (const Range run : runs) spaced_text.replace(run.begin, run.size(), run.size(), ' ');
  const std::string joined_text = remove_ranges(source, runs);
  const auto source_words = japanese::tokenize_words(mecab, source);
  const auto spaced_words = japanese::tokenize_words(mecab, spaced_text);
  const auto joined_words = japanese::tokenize_words(mecab, joined_text);

  const NgramStats stats(counts);
  std::vector<Range> removed_ranges;
  int32_t offset_shift = 0;
  for (const Range run : runs) {
    offset_shift += run.size();
    const Word& previous = find_word(spaced_words, spaced_text, run.begin - 1);
    const Word& next = find_word(spaced_words, spaced_text, run.end);
    // Hiragana after whitespace may be the ending of an inflected word, as in 買 う.
    const bool merges_words = !text::is_hiragana(text::decode_character(source, run.end)) &&
                              !is_word_boundary(joined_words, joined_text, run.end - offset_shift);
    if (!merges_words && !japanese::may_be_sentence_boundary(previous, next) &&
        !is_whitespace_attested(stats, source_words, find_word(source_words, source, run.end - 1)))
      removed_ranges.push_back(run);
  }
  return {remove_ranges(source, removed_ranges), std::move(removed_ranges)};
}

text::EditedText restore_whitespace(const text::Mecab& mecab, std::string_view source,
                                    const CompactSentence& compact, text::EditedText rewrite) {
  if (compact.removed_ranges.empty()) return rewrite;
  const auto words = japanese::tokenize_words(mecab, rewrite.text);
  text::EditedText restored;
  auto run = compact.removed_ranges.begin();
  int32_t offset_shift = 0;
  // Consumes the runs before byte `offset` of `compact.text`, and returns their text.
  auto consume_runs = [&](int32_t offset) {
    std::string whitespace;
    for (; run != compact.removed_ranges.end() && run->begin - offset_shift < offset;
         offset_shift += run++->size())
      whitespace += source.substr(run->begin, run->size());
    return whitespace;
  };
  for (text::EditSpan edit : rewrite.edits) {
    // A replacement that continues the previous word goes before the whitespace: で ある, です.
    const bool follows_whitespace = !edit.source_bytes.empty() &&
                                    is_word_boundary(words, rewrite.text, edit.output_bytes.begin);
    consume_runs(edit.source_bytes.begin + follows_whitespace);
    const int32_t begin = edit.source_bytes.begin + offset_shift;
    const std::string replacement =
        rewrite.text.substr(edit.output_bytes.begin, edit.output_bytes.size()) +
        consume_runs(edit.source_bytes.end);
    edit.source_bytes = {begin, edit.source_bytes.end + offset_shift};
    edit.output_bytes = Range(0, replacement.size());
    restored.append_edit(source, replacement, edit);
  }
  restored.append_edit(source, {}, {Range(source.size(), source.size()), {}, {}});
  return restored;
}

}  // namespace buntai::edit_model
