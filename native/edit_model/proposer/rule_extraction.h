#pragma once
#include <functional>

#include "edit_model/proposer/rule_table.h"

namespace buntai::edit_model {

// A tokenized pair with its word-level diff.
struct AlignedPair {
  AlignedPair(std::vector<Word> source_words, std::vector<Word> target_words)
      : source(std::move(source_words)),
        target(std::move(target_words)),
        hunks(text::align_sequences(source, target,
                                    [](const Word& word) { return word.surface_hash; })) {}

  // `hunk.deleted` must not be empty.
  Rule make_rule(const Hunk& hunk) const;

  std::vector<Word> source, target;
  std::vector<Hunk> hunks;
};

// Returns the regions of `pair` that become rules: each hunk, each group of nearby hunks, and both
// parts of a hunk that can be split so that one part `is_attested`. A pure insertion yields two
// rules, anchored on the word to its left and on the word to its right.
std::vector<Hunk> extract_rule_hunks(const AlignedPair& pair,
                                     const std::function<bool(const Rule&)>& is_attested);

}  // namespace buntai::edit_model
