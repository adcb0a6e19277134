#pragma once
#include <cstdint>
#include <string>
#include <vector>

namespace buntai::edit_model {

// A phrase-level edit that starts at a given word: `text` replaces the words from there up to
// `end_word`.
struct Proposal {
  int32_t end_word;
  std::string text;
  // The network identifies a proposal by these subwords of its replacement. If it ends in an
  // inflected word, last_subword is that word's stem. Both are empty for a deletion.
  std::string first_subword, last_subword;
  // The log-odds of this edit against keeping the word.
  float logit = 0;
  // Whether the replacement contains an auxiliary, such as です or the ください of 見てください.
  bool has_auxiliary = false;
};

// The alternatives to keeping one word.
struct WordProposals {
  std::vector<Proposal> proposals;
  // The log-odds of any edit that is not among `proposals`.
  float token_edit_logit = 0;
};

}  // namespace buntai::edit_model
