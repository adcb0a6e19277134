#pragma once
#include "edit_model/proposer/rule_extraction.h"
#include "edit_model/statistics/counts.h"
#include "text/parallel.h"

namespace buntai::edit_model {

// The tokenized training pairs and unpaired sentences, without duplicates, on which a Proposer is
// trained.
class TrainingCorpus {
 public:
  struct TrainingPair : AlignedPair {
    std::vector<Hunk> rule_hunks = {};  // Set by extract_rules.
  };
  struct UnpairedText {
    text::Style style;
    std::vector<Word> words;
  };

  explicit TrainingCorpus(const text::Mecab& mecab) : mecab_(&mecab) {}

  void add_pairs(text::Texts sources, text::Texts targets, const text::ParallelContext& parallel);
  void add_unpaired_text(text::Style style, text::Texts texts,
                         const text::ParallelContext& parallel);

  const std::vector<TrainingPair>& get_pairs() const { return pairs_; }
  const std::vector<UnpairedText>& get_unpaired_texts() const { return unpaired_texts_; }
  // Returns null if the pair is not in the corpus. add_pairs invalidates the pointer.
  const TrainingPair* find_pair(std::string_view source, std::string_view target) const;

  // Returns the rules of all pairs, and sets each pair's rule_hunks.
  RuleTable extract_rules(const core::CancellationToken& cancellation);
  // Counts the n-grams and rules of the corpus. `rule_table` must come from the last extract_rules.
  Counts compute_counts(const RuleTable& rule_table,
                        const core::CancellationToken& cancellation) const;
  // Returns a view of `counts` without the contribution of `source` and `target`, whether as a pair
  // or as unpaired text. Proposals for a training pair are then as uncertain as those for unseen
  // text.
  Counts get_leave_one_out_counts(const Counts& counts, const RuleTable& rule_table,
                                  std::string_view source, std::string_view target) const;

 private:
  const text::Mecab* mecab_;
  std::deque<std::string> string_storage_;  // Owns the text that the words point into.
  std::vector<TrainingPair> pairs_;
  std::vector<UnpairedText> unpaired_texts_;
  std::unordered_map<Hash, size_t> pair_indices_, unpaired_text_indices_;
};

inline Hash hash_pair(std::string_view source, std::string_view target) {
  return hash_combine(hash_string(source), hash_string(target));
}

}  // namespace buntai::edit_model
