#pragma once
#include "edit_model/statistics/ngram_stats.h"

namespace buntai::edit_model {

// An edit to check after decoding: a token-level edit, or a proposal that contains an auxiliary.
struct EditToCheck {
  // Both point into the rewrite. preceding_stem is the kept stem that the edit follows, if any.
  std::string_view inserted_text, preceding_stem;
  // False for a proposal, which japanese::can_connect has already checked.
  bool is_token_edit;
};

// Checks the edits of one rewrite against the grammar constraints and the tag bigram counts.
// `source` and `rewrite` must outlive it.
class GrammarChecker {
 public:
  GrammarChecker(const text::Mecab& mecab, const Counts& counts, Words source,
                 std::string_view rewrite)
      : mecab_(mecab), stats_(counts), source_(source), rewrite_(rewrite) {}

  // Whether `edit` produces a malformed word or an invalid pair of adjacent words.
  bool is_ungrammatical(const EditToCheck& edit);

 private:
  const text::Mecab& mecab_;
  NgramStats stats_;
  Words source_;
  std::string_view rewrite_;
  std::vector<Word> rewrite_words_;  // Tokenized on first use.
};

}  // namespace buntai::edit_model
