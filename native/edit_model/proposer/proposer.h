#pragma once
#include "edit_model/proposer/candidates.h"
#include "edit_model/scorer/scorer.h"

namespace buntai::edit_model {

// Generates and scores phrase-level edits, from statistics of the training pairs and unpaired text.
struct Proposer {
  // Returns up to kMaxProposals proposals that start at `word_index`, by descending logit.
  // `visible_counts` is `counts` or a leave-one-out view of it.
  WordProposals propose_edits(const Counts& visible_counts, Words sentence,
                              int32_t word_index) const;
  // Sets Rule::max_applied_count, which speeds up propose_edits. No count may increase afterwards.
  void cache_rule_counts();

  RuleTable rule_table;
  Counts counts;
  Scorer scorer;
};

}  // namespace buntai::edit_model
