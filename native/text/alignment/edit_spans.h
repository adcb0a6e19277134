#pragma once
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/range.h"

namespace buntai::text {

// One edit, which can be applied independently of the other edits of the same rewrite.
struct EditSpan {
  Range source_bytes;
  Range output_bytes;   // The replacement, in the rewrite.
  Range output_tokens;  // The tokens that determined the edit. The range may include EOS.
  // Whether the edit deletes an out-of-vocabulary word.
  bool deletes_unknown_word = false;
};

// Shrinks `edit` by the common prefix and suffix of its two sides, at grapheme boundaries.
EditSpan trim_common_affixes(std::string_view source, std::string_view output, EditSpan edit);

// A rewrite, and the edits that transform its source into it, in source order.
struct EditedText {
  std::string text = {};
  std::vector<EditSpan> edits = {};
  // The number of source bytes that append_edit has consumed.
  int32_t source_offset = 0;

  // Appends `source` from source_offset up to the edit, then the range edit.output_bytes of
  // `output`.
  void append_edit(std::string_view source, std::string_view output, EditSpan edit);

  static constexpr int32_t kColumnCount = 7;
  // Returns [edits, kColumnCount]: the members of each EditSpan in declaration order, with byte
  // offsets converted to UTF-16 offsets.
  std::vector<int32_t> serialize_edits(std::string_view source) const;
};

// Derives edits by diffing `source` and `output`, for models that generate every token.
// `token_texts` has the text of each output token; their concatenation need only approximate
// `output`.
EditedText extract_edits(std::string_view source, std::string output,
                         std::span<const std::string> token_texts);

}  // namespace buntai::text
