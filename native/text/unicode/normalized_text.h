#pragma once
#include <string>
#include <string_view>
#include <vector>

namespace buntai::text {

// The unit of alignment between a source and an output: one normalized character, or one run of
// out-of-vocabulary characters.
struct NormalizedChar {
  // Empty for an <unk> that the model generated.
  std::string text;
  bool is_unknown = false;
};

// A minimal span of the source that normalization maps as a unit: ｶﾞ maps to one character, … to
// three, and a span that normalization removes to none.
struct SourceSpan {
  // Points into the source.
  std::string_view surface;
  // It maps to NormalizedText::chars in [first_char, first_char + char_count).
  size_t first_char = 0;
  size_t char_count = 0;
};

// A normalized source with its offset mapping. The spans' surfaces concatenate to `source`.
struct NormalizedText {
  std::string_view source;
  std::vector<NormalizedChar> chars;
  std::vector<SourceSpan> spans;
};

}  // namespace buntai::text
