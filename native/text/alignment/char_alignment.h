#pragma once
#include <optional>
#include <span>
#include <vector>

#include "text/unicode/normalized_text.h"

namespace buntai::text {

inline constexpr size_t kUnaligned = static_cast<size_t>(-1);

// Returns, for each character of `output`, the index of the character of `source` that it copies,
// in order or moved, or kUnaligned if it is inserted. Returns nullopt if the region in which the
// two differ is too long to align.
std::optional<std::vector<size_t>> align_chars(std::span<const NormalizedChar> source,
                                               std::span<const NormalizedChar> output);

}  // namespace buntai::text
