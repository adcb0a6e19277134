#pragma once
#include <span>
#include <string>
#include <string_view>

#include "text/unicode/normalized_text.h"

namespace buntai::text {

// Returns the text of `output`, with the original, unnormalized characters wherever the model
// copied the source. Returns "" if the output is blank, cannot be aligned, or adds special tokens
// or control characters. WidthConverter describes `folded_punctuation`.
std::string restore_source_characters(const NormalizedText& normalized_source,
                                      std::span<const NormalizedChar> output,
                                      std::string_view folded_punctuation);

}  // namespace buntai::text
