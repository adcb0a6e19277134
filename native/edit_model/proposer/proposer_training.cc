#include "edit_model/proposer/proposer_training.h"

#include <unordered_set>

#include "edit_model/proposer/edit_script.h"
#include "edit_model/proposer/synonyms.h"
#include "edit_model/scorer/scorer_training.h"
#include "edit_model/statistics/marked_phrases.h"

namespace buntai::edit_model {
namespace {

// Larger corpora are subsampled. This many words suffice for the scorer's two thousand weights.
constexpr size_t kMaxTrainingExamples = 150'000;

// Adds the corpus's target phrases by descending log frequency ratio, with a bonus of 1 for single
// words.
void add_target_phrases(const TrainingCorpus& corpus, Proposer& proposer,
                        const core::CancellationToken& cancellation) {
  const NgramStats stats(proposer.counts);
  std::unordered_set<Hash> seen_phrases;
  std::vector<std::pair<float, Words>> scored_phrases;
  auto collect_phrases = [&](Words sentence) {
    cancellation.throw_if_cancelled();
    for_each_target_phrase(stats, sentence, [&](Range range) {
      const Words phrase = range.slice(sentence);
      if (seen_phrases.insert(hash_phrase(phrase, /*lemmatize_last=*/true)).second)
        scored_phrases.emplace_back(stats.get_log_frequency_ratio(phrase) + (phrase.size() == 1),
                                    phrase);
    });
  };
  for (const auto& pair : corpus.get_pairs()) collect_phrases(pair.target);
  for (const auto& [style, words] : corpus.get_unpaired_texts()) {
    if (style == kTargetStyle) collect_phrases(words);
  }
  std::ranges::stable_sort(scored_phrases, std::greater(),
                           [](const auto& entry) { return entry.first; });
  for (const auto& [score, phrase] : scored_phrases) proposer.rule_table.add_target_phrase(phrase);
}

void add_synonyms(const TrainingCorpus& corpus, Proposer& proposer,
                  const core::CancellationToken& cancellation) {
  // Pairs are excluded: their two sides have identical contexts, which would inflate similarity
  // scores relative to those of unseen sentences.
  std::vector<Words> source_sentences, target_sentences;
  for (const auto& [style, words] : corpus.get_unpaired_texts())
    (style == kSourceStyle ? source_sentences : target_sentences).push_back(words);
  for (const auto& [source, target, similarity_score, is_confident] : mine_synonyms(
           NgramStats(proposer.counts), source_sentences, target_sentences, cancellation)) {
    proposer.counts.add(get_similarity_score_key(source, target),
                        similarity_score * kSimilarityScoreScale);
    if (is_confident)
      proposer.rule_table.add_synonym_rule({source, target, target.back().is_inflectable});
  }
}

// Returns one example per operation of the pair's edit script, except an insertion at its end.
std::vector<TrainingExample> make_pair_examples(const TrainingCorpus& corpus,
                                                const Proposer& proposer, const AlignedPair& pair) {
  const auto& [source, target, hunks] = pair;
  const Counts counts = corpus.get_leave_one_out_counts(proposer.counts, proposer.rule_table,
                                                        japanese::join_surfaces(source),
                                                        japanese::join_surfaces(target));
  std::vector<WordProposals> word_proposals;
  std::vector<std::vector<FeatureVector>> word_features;
  for (int32_t word_index = 0; word_index < std::ssize(source); ++word_index) {
    auto candidates = generate_candidates(proposer.rule_table, counts, source, word_index);
    word_proposals.push_back({std::move(candidates.proposals)});
    word_features.push_back(std::move(candidates.feature_vectors));
  }
  std::vector<TrainingExample> examples;
  for (EditOperation& operation : compute_edit_script(source, target, word_proposals)) {
    if (operation.deleted.begin == std::ssize(source)) continue;
    const auto& candidates = word_features[operation.deleted.begin];
    // If no proposal matches an edit, the gold candidate is the last one, of type kTokenEdit.
    if (!operation.is_keep && operation.gold_indices.empty())
      operation.gold_indices = {static_cast<int32_t>(candidates.size()) - 1};
    examples.push_back({candidates, std::move(operation.gold_indices)});
  }
  return examples;
}

std::vector<TrainingExample> make_training_examples(const TrainingCorpus& corpus,
                                                    const Proposer& proposer,
                                                    const text::ParallelContext& parallel) {
  const auto& pairs = corpus.get_pairs();
  size_t word_count = 0;
  for (const auto& pair : pairs) word_count += pair.source.size();
  const size_t stride = word_count / kMaxTrainingExamples + 1;
  const size_t sample_size = (pairs.size() + stride - 1) / stride;
  auto make_examples = [&](size_t index) {
    return make_pair_examples(corpus, proposer, pairs[index * stride]);
  };
  std::vector<TrainingExample> examples;
  for (auto& pair_examples : parallel.map(sample_size, make_examples))
    std::ranges::move(pair_examples, back_inserter(examples));
  return examples;
}

}  // namespace

Proposer train_proposer(TrainingCorpus& corpus, const text::ParallelContext& parallel) {
  const auto& cancellation = parallel.cancellation;
  Proposer proposer;
  proposer.rule_table = corpus.extract_rules(cancellation);
  proposer.counts = corpus.compute_counts(proposer.rule_table, cancellation);
  add_target_phrases(corpus, proposer, cancellation);
  add_synonyms(corpus, proposer, cancellation);
  proposer.cache_rule_counts();
  proposer.scorer = train_scorer(make_training_examples(corpus, proposer, parallel), cancellation);
  return proposer;
}

}  // namespace buntai::edit_model
