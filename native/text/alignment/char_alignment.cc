#include "text/alignment/char_alignment.h"

#include <algorithm>

#include "text/alignment/alignment.h"
#include "text/unicode/characters.h"

namespace buntai::text {
namespace {

// Limits the cost table to 128 MB.
constexpr size_t kMaxAlignmentCells = 4096 * 4096;
// A shorter match of Latin letters that starts inside a word is treated as spurious.
constexpr size_t kMinLatinMatchLength = 4;

// All <unk> characters have one hash, which no valid UTF-8 character has.
Hash hash_char(const NormalizedChar& character) {
  return hash_string(character.is_unknown ? std::string_view("\xFF") : character.text);
}

bool is_latin(const NormalizedChar& character) {
  return !character.is_unknown && is_ascii_letter(character.text[0]);
}

// The characters of one side that are not aligned yet.
struct UnalignedChars {
  std::vector<size_t> indices;
  std::vector<Hash> hashes;

  UnalignedChars(std::span<const NormalizedChar> chars, auto is_unaligned) {
    for (size_t index = 0; index < chars.size(); ++index) {
      if (!is_unaligned(index)) continue;
      indices.push_back(index);
      hashes.push_back(hash_char(chars[index]));
    }
  }
};

class CharAligner {
 public:
  CharAligner(std::span<const NormalizedChar> source, std::span<const NormalizedChar> output)
      : source_(source),
        output_(output),
        is_source_aligned_(source.size()),
        source_indices_(output.size(), kUnaligned) {}

  // The common prefix and suffix cover most of a typical rewrite, and need no cost table.
  void align_prefix_and_suffix() {
    const size_t max_length = std::min(source_.size(), output_.size());
    size_t prefix_length = 0, suffix_length = 0;
    while (prefix_length < max_length &&
           hash_char(source_[prefix_length]) == hash_char(output_[prefix_length]))
      ++prefix_length;
    while (prefix_length + suffix_length < max_length &&
           hash_char(source_.rbegin()[suffix_length]) ==
               hash_char(output_.rbegin()[suffix_length])) {
      ++suffix_length;
    }
    add_match({0, 0, prefix_length}, false);
    add_match({source_.size() - suffix_length, output_.size() - suffix_length, suffix_length},
              false);
  }

  // Aligns the unaligned characters, or returns false if they exceed kMaxAlignmentCells. The first
  // call finds text that is kept in order; a second, with `is_moved`, finds reordered text.
  bool align_remaining_chars(bool is_moved) {
    const UnalignedChars source(source_, [&](size_t i) { return !is_source_aligned_[i]; });
    const UnalignedChars output(output_,
                                [&](size_t j) { return source_indices_[j] == kUnaligned; });
    if (source.hashes.size() * output.hashes.size() > kMaxAlignmentCells) return false;
    int32_t i = 0, j = 0;
    Match match{};
    auto extend_matches = [&](int32_t end) {
      for (; i < end; ++i, ++j, ++match.length) {
        if (source.indices[i] == match.source_begin + match.length &&
            output.indices[j] == match.output_begin + match.length)
          continue;
        add_match(match, is_moved);
        match = {source.indices[i], output.indices[j], 0};
      }
    };
    for (const auto& [deleted, inserted] : align_hashes(source.hashes, output.hashes)) {
      extend_matches(deleted.begin);
      i = deleted.end;
      j = inserted.end;
    }
    extend_matches(source.hashes.size());
    add_match(match, is_moved);
    return true;
  }

  const std::vector<size_t>& get_source_indices() const { return source_indices_; }

 private:
  // Equal characters that are contiguous on both sides.
  struct Match {
    size_t source_begin, output_begin, length;
  };

  bool is_spurious_match(Match match, bool is_moved) const {
    const auto chars = source_.subspan(match.source_begin, match.length);
    if (is_moved && match.length == 1) return !chars[0].is_unknown;
    const bool is_inside_word =
        (match.source_begin > 0 && is_latin(source_[match.source_begin - 1])) ||
        (match.output_begin > 0 && is_latin(output_[match.output_begin - 1]));
    return is_inside_word && match.length < kMinLatinMatchLength &&
           std::ranges::all_of(chars, is_latin);
  }

  void add_match(Match match, bool is_moved) {
    if (is_spurious_match(match, is_moved)) return;
    for (size_t offset = 0; offset < match.length; ++offset) {
      is_source_aligned_[match.source_begin + offset] = true;
      source_indices_[match.output_begin + offset] = match.source_begin + offset;
    }
  }

  std::span<const NormalizedChar> source_, output_;
  std::vector<bool> is_source_aligned_;
  std::vector<size_t> source_indices_;
};

}  // namespace

std::optional<std::vector<size_t>> align_chars(std::span<const NormalizedChar> source,
                                               std::span<const NormalizedChar> output) {
  CharAligner aligner(source, output);
  aligner.align_prefix_and_suffix();
  if (!aligner.align_remaining_chars(/*is_moved=*/false) ||
      !aligner.align_remaining_chars(/*is_moved=*/true))
    return std::nullopt;
  return aligner.get_source_indices();
}

}  // namespace buntai::text
