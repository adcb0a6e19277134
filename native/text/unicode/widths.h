#pragma once
#include <array>
#include <string>
#include <string_view>

#include "text/unicode/normalized_text.h"

namespace buntai::text {

// Converts the ASCII that a model inserts to the width that the source uses. The model cannot
// select a width itself if its tokenizer folds full-width forms to ASCII.
class WidthConverter {
 public:
  // `folded_punctuation` contains each of ?!() whose full-width form the tokenizer folds, and '.'
  // if the tokenizer normalizes … to three periods.
  WidthConverter(const NormalizedText& normalized_source, std::string_view folded_punctuation);

  std::string convert_text(std::string inserted_text) const;

 private:
  enum Width { kNotInSource, kFullWidth, kHalfWidth };
  // Indexed by ASCII code. All digits share one entry, and all letters share another.
  std::array<Width, 128> widths_ = {};
  bool restore_ellipsis_ = false;
};

}  // namespace buntai::text
