#pragma once
#include "core/cancellation.h"
#include "edit_model/statistics/ngram_stats.h"

namespace buntai::edit_model {

// A source-marked phrase, and a target phrase that occurs in similar contexts.
struct Synonym {
  Words source, target;
  // Informative from about 0.1, and rarely above 0.5.
  float similarity_score;
  // Whether the score alone justifies a proposal. Distributional similarity does not distinguish
  // synonyms from antonyms or co-hyponyms (今晩, 明日), so the two phrases must also be mutual best
  // matches within a margin, and `source` must either keep its kanji or be frequent.
  bool is_confident = false;
};

// Returns, for each source-marked phrase in `source_sentences`, the highest-scoring target phrases
// in `target_sentences`. The results point into the sentences.
std::vector<Synonym> mine_synonyms(const NgramStats& stats, std::span<const Words> source_sentences,
                                   std::span<const Words> target_sentences,
                                   const core::CancellationToken& cancellation);

}  // namespace buntai::edit_model
