#pragma once
#include "edit_model/proposer/proposer.h"
#include "edit_model/statistics/training_corpus.h"

namespace buntai::edit_model {

// Extracts rules, counts n-grams and rules, collects target phrases, mines synonyms, and trains the
// scorer on leave-one-out features. It sets the rule_hunks of `corpus`.
Proposer train_proposer(TrainingCorpus& corpus, const text::ParallelContext& parallel);

}  // namespace buntai::edit_model
