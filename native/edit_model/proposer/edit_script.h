#pragma once
#include "edit_model/common_types.h"
#include "edit_model/proposer/proposal.h"

namespace buntai::edit_model {

// One operation of an edit script. It keeps a word if is_keep, accepts a proposal if gold_indices
// is not empty, and otherwise is an edit that no proposal covers.
struct EditOperation : Hunk {
  bool is_keep = false;
  // The proposals at the first deleted word that agree with the target. The ranges are those of the
  // first.
  std::vector<int32_t> gold_indices = {};
};

// Returns the operations that transform `source` into `target`, using proposals wherever possible.
// These are the gold labels of both the scorer and the network. `word_proposals` has one entry per
// source word, or is empty.
std::vector<EditOperation> compute_edit_script(Words source, Words target,
                                               std::span<const WordProposals> word_proposals);

}  // namespace buntai::edit_model
