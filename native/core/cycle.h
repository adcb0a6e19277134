#pragma once
#include "core/sequences.h"

namespace buntai::core {

// A batch for the cycle-consistency loss: sentences rewritten by the forward model, to be
// reconstructed by the reverse model.
struct CycleBatch {
  static constexpr int32_t kNone = -1;

  // Sources: the original sentences. Targets: the forward model's outputs.
  EncodedPairs forward;
  // Sources: those outputs, encoded for the reverse model. Targets: the original sentences.
  EncodedPairs backward;
  // The alignment, with one entry per target token of `forward`. Column 0 is the position of the
  // corresponding token in the same row of `backward.sources`, or kNone. Column 1 + i, if present,
  // maps the forward model's target id i at this position to a source id of the reverse model, or
  // to kNone.
  Sequences alignments;
  // Maps the remaining target ids to source ids of the reverse model, independently of position.
  // Empty means the identity mapping.
  std::vector<int32_t> id_map;
};

}  // namespace buntai::core
