#pragma once
#include <cstdint>

namespace buntai::core {

// Copies the decoder state of `from_row` to `to_row`. Both rows belong to the same source.
struct BeamBranch {
  int32_t from_row;
  int32_t to_row;
};

}  // namespace buntai::core
