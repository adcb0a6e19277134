#pragma once
#include "edit_model/proposer/proposal.h"
#include "edit_model/scorer/features.h"

namespace buntai::edit_model {

// The unscored edits that start at one word.
struct Candidates {
  std::vector<Proposal> proposals;
  // [proposals.size() + 1]: the last entry has type kTokenEdit and represents every other edit.
  std::vector<FeatureVector> feature_vectors;
};

Candidates generate_candidates(const RuleTable& rule_table, const Counts& counts, Words sentence,
                               int32_t word_index);

}  // namespace buntai::edit_model
