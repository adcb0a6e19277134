#pragma once
#include <array>

#include "edit_model/proposer/rule_extraction.h"
#include "edit_model/statistics/counts.h"

// Counts how often the training pairs keep a phrase, change it, or apply a specific rule to it.
// The values of both enums are hashed into the keys of phrases.bin.
namespace buntai::edit_model {

// The first component of a key. Smaller values belong to NgramStats.
enum CountType : Hash {
  kKeptCount = 4,
  kChangedCount,
  kAppliedCount,
  kEditPatternCount,
  kSimilarityScore
};

// A synonym's similarity score is stored as a fixed-point count with this denominator.
inline constexpr float kSimilarityScoreScale = 1000;

inline Hash get_similarity_score_key(Words source, Words target) {
  return hash_combine(kSimilarityScore, hash_phrase(source, /*lemmatize_last=*/true),
                      hash_phrase(target, /*lemmatize_last=*/true));
}

// Applying a rule or keeping its source increments one count for each of these contexts.
enum ContextType {
  kAnyContext,
  kLeftLemma,
  kRightLemma,
  kLeftTag,
  kRightTag,
  kBothLemmas,
  kTwoLeftLemmas,
  kTwoRightLemmas,
  kBothTags,
  kContextTypeCount
};

inline std::array<Hash, kContextTypeCount> hash_contexts(Words sentence, Range phrase) {
  using japanese::get_word_or_boundary;
  const Word &left = get_word_or_boundary(sentence, phrase.begin - 1),
             &right = get_word_or_boundary(sentence, phrase.end);
  return {kAnyContext,
          hash_combine(kLeftLemma, left.lemma_hash),
          hash_combine(kRightLemma, right.lemma_hash),
          hash_combine(kLeftTag, left.tag_hash),
          hash_combine(kRightTag, right.tag_hash),
          hash_combine(kBothLemmas, left.lemma_hash, right.lemma_hash),
          hash_combine(kTwoLeftLemmas, left.lemma_hash,
                       get_word_or_boundary(sentence, phrase.begin - 2).lemma_hash),
          hash_combine(kTwoRightLemmas, right.lemma_hash,
                       get_word_or_boundary(sentence, phrase.end + 1).lemma_hash),
          hash_combine(kBothTags, left.tag_hash, right.tag_hash)};
}

// Returns the key that counts how often words with the tag of `word` are kept or changed.
inline Hash get_tag_count_key(CountType count_type, const Word& word) {
  // kLeftTag only distinguishes these keys from those of lemmas.
  return hash_combine(count_type, kLeftTag, word.tag_hash);
}

// Calls `visit(range, source_hash)` for each phrase that starts at `begin` and could be the source
// of a rule. A phrase that ends in an inflectable word is also visited with that word lemmatized.
void for_each_source_phrase(Words sentence, int32_t begin, auto visit) {
  const auto max_end = std::min<int32_t>(sentence.size(), begin + RuleTable::kMaxSourceWords);
  Hash prefix_hash = 0;
  for (int32_t end = begin + 1; end <= max_end; ++end) {
    const Word& word = sentence[end - 1];
    if (word.is_inflectable) visit(Range{begin, end}, hash_combine(prefix_hash, word.lemma_hash));
    prefix_hash = hash_combine(prefix_hash, word.surface_hash);
    visit(Range{begin, end}, prefix_hash);
  }
}

// Adds the counts of `pair`, whose `rule_hunks` come from extract_rule_hunks. It counts every word,
// but only those phrases that are the source of a rule in `rule_table`.
void add_rule_counts(Counts& counts, const RuleTable& rule_table, const AlignedPair& pair,
                     std::span<const Hunk> rule_hunks);

}  // namespace buntai::edit_model
