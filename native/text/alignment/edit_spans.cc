#include "text/alignment/edit_spans.h"

#include <algorithm>
#include <utility>

#include "text/alignment/alignment.h"
#include "text/unicode/characters.h"

namespace buntai::text {
namespace {

// If the differing region needs a larger cost table, it is reported as a single edit.
constexpr size_t kMaxDiffCells = 1 << 20;
// This many unchanged Japanese characters separate two edits even inside one phrase.
constexpr size_t kMinSeparatorLength = 4;

std::string_view slice_bytes(std::string_view text, Range range) {
  return text.substr(range.begin, range.size());
}

// Returns the byte offset of each grapheme cluster, followed by text.size().
std::vector<int32_t> find_grapheme_boundaries(std::string_view text) {
  std::vector<int32_t> boundaries;
  for (size_t offset = 0; offset < text.size(); ++offset) {
    if (is_grapheme_boundary(text, offset)) boundaries.push_back(offset);
  }
  boundaries.push_back(text.size());
  return boundaries;
}

// Returns the grapheme-level diff, as edits with empty output_tokens.
std::vector<EditSpan> diff_graphemes(std::string_view source, std::string_view output) {
  if (source == output) return {};
  const EditSpan region = trim_common_affixes(
      source, output,
      {{0, static_cast<int32_t>(source.size())}, {0, static_cast<int32_t>(output.size())}, {}});
  auto split_graphemes = [](std::string_view text, Range range) {
    auto boundaries = find_grapheme_boundaries(slice_bytes(text, range));
    for (int32_t& boundary : boundaries) boundary += range.begin;
    std::vector<Hash> hashes;
    for (size_t index = 1; index < boundaries.size(); ++index)
      hashes.push_back(hash_string(slice_bytes(text, {boundaries[index - 1], boundaries[index]})));
    return std::pair(boundaries, hashes);
  };
  const auto [source_offsets, source_hashes] = split_graphemes(source, region.source_bytes);
  const auto [output_offsets, output_hashes] = split_graphemes(output, region.output_bytes);
  if (source_offsets.size() * output_offsets.size() > kMaxDiffCells) return {region};
  std::vector<EditSpan> edits;
  for (const auto& [deleted, inserted] : align_hashes(source_hashes, output_hashes)) {
    edits.push_back({{source_offsets[deleted.begin], source_offsets[deleted.end]},
                     {output_offsets[inserted.begin], output_offsets[inserted.end]},
                     {}});
  }
  return edits;
}

// Maps byte ranges of an output text to the tokens that generated them.
class TokenOffsetMap {
 public:
  TokenOffsetMap(std::string_view output, std::span<const std::string> token_texts) {
    std::string raw_text;
    for (const auto& token_text : token_texts)
      token_ends_.push_back((raw_text += token_text).size());
    output_to_raw_edits_ = diff_graphemes(output, raw_text);
  }

  // Includes the following token, which terminates a replacement and is the only token of a
  // deletion.
  Range find_tokens(Range bytes) const {
    return {find_token(bytes.begin), find_token(bytes.end) + 1};
  }

 private:
  int32_t find_token(int32_t offset) const {
    int32_t raw_offset = offset;
    for (const EditSpan& edit : output_to_raw_edits_) {
      if (edit.source_bytes.begin > offset) break;
      raw_offset = offset < edit.source_bytes.end
                       ? edit.output_bytes.begin
                       : edit.output_bytes.end + offset - edit.source_bytes.end;
    }
    return std::ranges::upper_bound(token_ends_, raw_offset) - token_ends_.begin();
  }

  // The raw text is the concatenation of the tokens' texts.
  std::vector<int32_t> token_ends_;  // Byte offsets in the raw text.
  std::vector<EditSpan> output_to_raw_edits_;
};

// A phrase ends at punctuation, at a space, and where hiragana precedes another script: 本を|読む.
bool contains_phrase_boundary(std::string_view source, Range unchanged_bytes) {
  size_t japanese_count = 0;
  for (int32_t offset = unchanged_bytes.begin; offset < unchanged_bytes.end;
       offset += get_first_character(source.substr(offset)).size()) {
    const char32_t character = decode_character(source, offset);
    if (is_ascii_letter(character) || is_ascii_digit(character)) continue;
    if (!is_japanese(character) || character < U'ぁ' || ++japanese_count == kMinSeparatorLength)
      return true;
    const size_t next_offset = offset + std::size("あ") - 1;
    if (is_hiragana(character) && next_offset < source.size() &&
        !is_hiragana(decode_character(source, next_offset)))
      return true;
  }
  return false;
}

// Whether `inserted` contains a word of `deleted`: either a character bigram that starts with
// katakana or kanji, or all of `deleted` if it starts so or has at least three characters.
bool contains_moved_word(std::string_view deleted, std::string_view inserted) {
  auto is_content_character = [&](int32_t offset) {
    const char32_t character = decode_character(deleted, offset);
    return character > U'ゟ' && is_japanese(character);
  };
  const auto boundaries = find_grapheme_boundaries(deleted);
  for (size_t index = 0; index + 2 < boundaries.size(); ++index) {
    if (is_content_character(boundaries[index]) &&
        inserted.find(slice_bytes(deleted, {boundaries[index], boundaries[index + 2]})) !=
            inserted.npos)
      return true;
  }
  return !deleted.empty() && (boundaries.size() > 3 || is_content_character(0)) &&
         inserted.find(deleted) != inserted.npos;
}

int32_t get_utf16_length(std::string_view text) {
  int32_t length = 0;
  for (const unsigned char byte : text) length += ((byte & 0xC0) != 0x80) + (byte >= 0xF0);
  return length;
}

}  // namespace

EditSpan trim_common_affixes(std::string_view source, std::string_view output, EditSpan edit) {
  const auto deleted = slice_bytes(source, edit.source_bytes),
             inserted = slice_bytes(output, edit.output_bytes);
  auto are_grapheme_boundaries = [&](size_t deleted_offset, size_t inserted_offset) {
    return is_grapheme_boundary(deleted, deleted_offset) &&
           is_grapheme_boundary(inserted, inserted_offset);
  };
  size_t prefix_length = std::ranges::mismatch(deleted, inserted).in1 - deleted.begin();
  while (!are_grapheme_boundaries(prefix_length, prefix_length)) --prefix_length;
  size_t suffix_length = std::mismatch(deleted.rbegin(), deleted.rend() - prefix_length,
                                       inserted.rbegin(), inserted.rend() - prefix_length)
                             .first -
                         deleted.rbegin();
  while (!are_grapheme_boundaries(deleted.size() - suffix_length, inserted.size() - suffix_length))
    --suffix_length;
  for (Range* range : {&edit.source_bytes, &edit.output_bytes}) {
    range->begin += prefix_length;
    range->end -= suffix_length;
  }
  return edit;
}

void EditedText::append_edit(std::string_view source, std::string_view output, EditSpan edit) {
  text += slice_bytes(
      source, {std::exchange(source_offset, edit.source_bytes.end), edit.source_bytes.begin});
  const auto replacement = slice_bytes(output, edit.output_bytes);
  edit.output_bytes = Range(text.size(), text.size() + replacement.size());
  text += replacement;
  if (!edit.source_bytes.empty() || !edit.output_bytes.empty()) edits.push_back(edit);
}

std::vector<int32_t> EditedText::serialize_edits(std::string_view source) const {
  std::vector<int32_t> values;
  auto append_range = [&](std::string_view full_text, Range bytes) {
    values.push_back(get_utf16_length(full_text.substr(0, bytes.begin)));
    values.push_back(values.back() + get_utf16_length(slice_bytes(full_text, bytes)));
  };
  for (const EditSpan& edit : edits) {
    append_range(source, edit.source_bytes);
    append_range(text, edit.output_bytes);
    values.insert(values.end(),
                  {edit.output_tokens.begin, edit.output_tokens.end, edit.deletes_unknown_word});
  }
  return values;
}

EditedText extract_edits(std::string_view source, std::string output,
                         std::span<const std::string> token_texts) {
  EditedText result{std::move(output)};
  const auto hunks = diff_graphemes(source, result.text);
  if (hunks.empty()) return result;
  const TokenOffsetMap token_map(result.text, token_texts);
  // Hunks of one phrase or of one move form a single edit, because applying only some of them would
  // leave an ungrammatical sentence.
  auto should_merge_hunks = [&](size_t earlier, size_t later) {
    auto is_move = [&](size_t deleting_hunk, size_t inserting_hunk) {
      return contains_moved_word(slice_bytes(source, hunks[deleting_hunk].source_bytes),
                                 slice_bytes(result.text, hunks[inserting_hunk].output_bytes));
    };
    return (later == earlier + 1 &&
            !contains_phrase_boundary(
                source, {hunks[earlier].source_bytes.end, hunks[later].source_bytes.begin})) ||
           is_move(earlier, later) || is_move(later, earlier);
  };
  for (size_t first = 0, last = 0; first < hunks.size(); first = ++last) {
    for (size_t earlier = first; earlier <= last; ++earlier) {
      for (size_t later = last + 1; later < hunks.size(); ++later) {
        if (should_merge_hunks(earlier, later)) last = later;
      }
    }
    const Range output_bytes{hunks[first].output_bytes.begin, hunks[last].output_bytes.end};
    result.edits.push_back({{hunks[first].source_bytes.begin, hunks[last].source_bytes.end},
                            output_bytes,
                            token_map.find_tokens(output_bytes)});
  }
  return result;
}

}  // namespace buntai::text
