#include "text/tokenizers/restoration.h"

#include <algorithm>
#include <utility>

#include "text/alignment/char_alignment.h"
#include "text/unicode/widths.h"

namespace buntai::text {
namespace {

bool is_space(const NormalizedChar& character) { return character.text == " "; }

size_t count_leading_spaces(std::span<const NormalizedChar> chars) {
  return std::ranges::find_if_not(chars, is_space) - chars.begin();
}

// Whether `text` contains a special token or a control character, such as a newline, that `source`
// does not contain. Only degenerate outputs do.
bool has_leaked_special_tokens(std::string_view text, std::string_view source) {
  auto is_added = [&](auto pattern) {
    return text.find(pattern) != text.npos && source.find(pattern) == text.npos;
  };
  for (const auto* special_token : {"<unk>", "<pad>", "</s>", "<extra_id_", "⁇", "\uFFFD"}) {
    if (is_added(special_token)) return true;
  }
  for (char control_character = 0; control_character < ' '; ++control_character) {
    if (control_character != '\t' && is_added(control_character)) return true;
  }
  return false;
}

// Returns the view from the start of `first` to the end of `last`, which point into one string.
std::string_view merge_views(std::string_view first, std::string_view last) {
  return {first.data(), last.data() + last.size()};
}

// Finds the source spans that the output copies in full, and extends them over adjacent spans that
// were invisible to the model.
class SpanRestorer {
 public:
  // `source_indices` is the result of align_chars.
  SpanRestorer(const NormalizedText& source, std::span<const size_t> source_indices)
      : source_(source), spans_(source.spans), output_starts_(spans_.size(), kUnaligned) {
    std::vector<size_t> output_index_by_char(source.chars.size(), kUnaligned);
    for (size_t output_index = 0; output_index < source_indices.size(); ++output_index) {
      if (source_indices[output_index] != kUnaligned)
        output_index_by_char[source_indices[output_index]] = output_index;
    }
    for (size_t index = 0; index < spans_.size(); ++index) {
      const auto output_indices = std::span(output_index_by_char)
                                      .subspan(spans_[index].first_char, spans_[index].char_count);
      auto is_discontiguous = [](size_t current, size_t next) {
        return current == kUnaligned || next != current + 1;
      };
      if (!output_indices.empty() &&
          std::ranges::adjacent_find(output_indices, is_discontiguous) == output_indices.end()) {
        output_starts_[index] = output_indices[0];
      }
      // A partly copied span is already represented in the output, and must not be restored again.
      has_aligned_char_.push_back(std::ranges::any_of(
          output_indices, [](size_t output_index) { return output_index != kUnaligned; }));
    }
    attach_invisible_spans();
  }

  // The text that normalization removed from the start and from the end of the source.
  std::string_view get_removed_prefix() const { return removed_prefix_; }
  std::string_view get_removed_suffix() const { return removed_suffix_; }

  // Returns [output_length]: the copied span that starts at each output character, or null.
  std::vector<const SourceSpan*> map_output_to_spans(size_t output_length) const {
    std::vector<const SourceSpan*> result(output_length);
    for (size_t index = 0; index < spans_.size(); ++index) {
      if (is_copied(index)) result[output_starts_[index]] = &spans_[index];
    }
    return result;
  }

 private:
  bool is_copied(size_t index) const { return output_starts_[index] != kUnaligned; }

  bool all_chars_satisfy(size_t index, auto predicate) const {
    const auto& span = spans_[index];
    return std::ranges::all_of(std::span(source_.chars).subspan(span.first_char, span.char_count),
                               predicate);
  }

  // Whether the span is removed by normalization or is out of vocabulary. The model never received
  // its text, so its absence from the output is not a deletion.
  bool is_invisible(size_t index) const {
    return !has_aligned_char_[index] &&
           all_chars_satisfy(index, [](auto& character) { return character.is_unknown; });
  }

  void attach_invisible_spans() {
    size_t begin = 0, end = spans_.size();
    while (begin < end && spans_[begin].char_count == 0) ++begin;
    while (begin < end && spans_[end - 1].char_count == 0) --end;
    if (begin > 0) removed_prefix_ = merge_views(spans_[0].surface, spans_[begin - 1].surface);
    if (end < spans_.size())
      removed_suffix_ = merge_views(spans_[end].surface, spans_.back().surface);
    for (size_t gap_begin = begin, gap_end = begin; gap_begin < end; gap_begin = ++gap_end) {
      while (gap_end < end && !is_copied(gap_end)) ++gap_end;
      attach_gap_edges(gap_begin, gap_end, gap_begin > begin, gap_end < end);
    }
  }

  // The spans in [begin, end) are not copied. Attaches the invisible ones at each edge of this gap
  // to the copied span next to it.
  void attach_gap_edges(size_t begin, size_t end, bool has_previous_span, bool has_next_span) {
    // A gap that consists of invisible spans and spaces is restored in full.
    bool has_invisible_span = false, is_all_invisible_or_space = true;
    for (size_t index = begin; index < end; ++index) {
      has_invisible_span = has_invisible_span || is_invisible(index);
      is_all_invisible_or_space =
          is_all_invisible_or_space && (is_invisible(index) || all_chars_satisfy(index, is_space));
    }
    auto should_restore = [&](size_t index) {
      return (has_invisible_span && is_all_invisible_or_space) || is_invisible(index);
    };
    size_t prefix_end = begin, suffix_begin = end;
    if (has_previous_span) {
      while (prefix_end < end && should_restore(prefix_end)) ++prefix_end;
      auto& surface = spans_[begin - 1].surface;
      surface = merge_views(surface, spans_[prefix_end - 1].surface);
    }
    if (has_next_span) {
      while (suffix_begin > prefix_end && should_restore(suffix_begin - 1)) --suffix_begin;
      auto& surface = spans_[end].surface;
      surface = merge_views(spans_[suffix_begin].surface, surface);
    }
  }

  const NormalizedText& source_;
  std::vector<SourceSpan> spans_;
  std::vector<size_t>
      output_starts_;  // Per span: its output index if copied in full, or kUnaligned.
  std::vector<bool> has_aligned_char_;
  std::string_view removed_prefix_, removed_suffix_;
};

}  // namespace

std::string restore_source_characters(const NormalizedText& normalized_source,
                                      std::span<const NormalizedChar> output,
                                      std::string_view folded_punctuation) {
  const auto& source_chars = normalized_source.chars;
  // A dummy prefix or the end of a task prefix adds a leading space.
  const size_t space_count = count_leading_spaces(output);
  output = output.subspan(space_count - std::min(space_count, count_leading_spaces(source_chars)));
  const auto source_indices = align_chars(source_chars, output);
  if (!source_indices) return "";

  const SpanRestorer restorer(normalized_source, *source_indices);
  const auto spans = restorer.map_output_to_spans(output.size());
  const WidthConverter width_converter(normalized_source, folded_punctuation);
  std::string text, inserted_text;
  for (size_t output_index = 0; output_index < output.size();) {
    if (const auto* span = spans[output_index]) {
      text.append(width_converter.convert_text(std::exchange(inserted_text, {})))
          .append(span->surface);
      output_index += span->char_count;
    } else {
      const size_t source_index = (*source_indices)[output_index];
      inserted_text +=
          (source_index == kUnaligned ? output[output_index] : source_chars[source_index]).text;
      ++output_index;
    }
  }
  text += width_converter.convert_text(inserted_text);
  const bool is_blank = text.find_first_not_of(' ') == text.npos;
  if (is_blank && !std::ranges::all_of(source_chars, is_space)) return "";
  text.insert(0, restorer.get_removed_prefix()).append(restorer.get_removed_suffix());
  return has_leaked_special_tokens(text, normalized_source.source) ? "" : text;
}

}  // namespace buntai::text
