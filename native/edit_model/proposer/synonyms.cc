#include "edit_model/proposer/synonyms.h"

#include "edit_model/statistics/context_vectors.h"
#include "edit_model/statistics/marked_phrases.h"
#include "japanese/kanji.h"

namespace buntai::edit_model {
namespace {

constexpr size_t kMaxSynonymsPerPhrase = 12;
constexpr float kMinCosineSimilarity = 0.02f;
// A target phrase whose excess z-score is lower has its score scaled down proportionally.
constexpr float kSaturationZScore = 2.5f;
constexpr float kSharedKanjiFactor = 1.5f, kPosMismatchFactor = 0.6f;

// For a confident synonym, the runner-up for its source scores at most kMaxRunnerUpRatio times its
// score, and its score is at least kMinRatioToBestSource times that of the best source for its
// target.
constexpr float kMaxRunnerUpRatio = 0.7f, kMinRatioToBestSource = 0.6f;
struct ConfidenceThreshold {
  float min_source_count, min_score;
};
constexpr ConfidenceThreshold kSharedKanjiThreshold{3, 0.07f}, kDefaultThreshold{10, 0.1f};

// The context vectors of the target phrases, in the corpus of each style.
struct TargetPhraseVectors {
  ContextVectorIndex in_source_style, in_target_style;
};

float compute_similarity_score(const NgramStats& stats, const TargetPhraseVectors& vectors,
                               const ContextVector& source_marked, Words target_phrase,
                               float cosine_similarity) {
  // A phrase that is equally similar within the source style is a related word, not a replacement.
  const float adjusted_similarity =
      cosine_similarity -
      vectors.in_source_style.compute_cosine_similarity(source_marked, target_phrase) / 2;
  const bool has_same_pos = target_phrase.back().has_pos(
      source_marked.phrase.back().get_feature(Morpheme::kPartOfSpeech));
  return adjusted_similarity *
         std::clamp(stats.get_excess_z_score(target_phrase) / kSaturationZScore, 0.f, 1.f) *
         std::sqrt(std::min(1.f, stats.get_coverage(target_phrase, source_marked.phrase))) *
         (hash_edit_pattern(source_marked.phrase, target_phrase) ? kSharedKanjiFactor : 1) *
         (has_same_pos ? 1 : kPosMismatchFactor);
}

// Returns the synonyms of `source_marked` by descending score.
std::vector<Synonym> rank_synonyms(const NgramStats& stats, const TargetPhraseVectors& vectors,
                                   const ContextVector& source_marked) {
  std::vector<Synonym> synonyms;
  const auto similarities = vectors.in_target_style.compute_cosine_similarities(source_marked);
  for (size_t index = 0; index < similarities.size(); ++index) {
    const Words target_phrase = vectors.in_target_style.get_vectors()[index].phrase;
    if (similarities[index] < kMinCosineSimilarity ||
        !can_substitute(target_phrase, source_marked.phrase))
      continue;
    const float score =
        compute_similarity_score(stats, vectors, source_marked, target_phrase, similarities[index]);
    if (score > 0) synonyms.push_back({source_marked.phrase, target_phrase, score});
  }
  std::ranges::stable_sort(synonyms, std::greater(), &Synonym::similarity_score);
  synonyms.resize(std::min(synonyms.size(), kMaxSynonymsPerPhrase));
  return synonyms;
}

bool is_top_synonym_confident(const NgramStats& stats, std::span<const Synonym> ranked_synonyms) {
  const Synonym& top = ranked_synonyms.front();
  const auto source_text = japanese::join_surfaces(top.source),
             target_text = japanese::join_surfaces(top.target);
  const bool preserves_kanji =
      !japanese::extract_kanji(source_text).empty() &&
      japanese::extract_kanji(target_text + source_text) == japanese::extract_kanji(target_text);
  const ConfidenceThreshold threshold = preserves_kanji ? kSharedKanjiThreshold : kDefaultThreshold;
  // A substring or superstring of the top phrase is not a competitor.
  auto is_close_competitor = [&](const Synonym& competitor) {
    const auto competitor_text = japanese::join_surfaces(competitor.target);
    return competitor.similarity_score > kMaxRunnerUpRatio * top.similarity_score &&
           competitor_text.find(target_text) == competitor_text.npos &&
           target_text.find(competitor_text) == target_text.npos;
  };
  return stats.get_count(kSourceStyle, top.source) >= threshold.min_source_count &&
         top.similarity_score >= threshold.min_score &&
         std::ranges::none_of(ranked_synonyms, is_close_competitor);
}

}  // namespace

std::vector<Synonym> mine_synonyms(const NgramStats& stats, std::span<const Words> source_sentences,
                                   std::span<const Words> target_sentences,
                                   const core::CancellationToken& cancellation) {
  if (source_sentences.empty() || target_sentences.empty()) return {};
  TargetPhraseVectors vectors;
  ContextVectorIndex source_marked_vectors;
  for (const Words sentence : source_sentences) {
    cancellation.throw_if_cancelled();
    for_each_target_phrase(stats, sentence, [&](Range range) {
      vectors.in_source_style.add_occurrence(sentence, range);
    });
    for (int32_t index = 0; index < std::ssize(sentence); ++index) {
      for (const Range range : find_source_marked_ranges(stats, sentence, index))
        source_marked_vectors.add_occurrence(sentence, range);
    }
  }
  for (const Words sentence : target_sentences) {
    cancellation.throw_if_cancelled();
    for_each_target_phrase(stats, sentence, [&](Range range) {
      vectors.in_target_style.add_occurrence(sentence, range);
    });
  }
  for (auto* vector_index :
       {&vectors.in_source_style, &vectors.in_target_style, &source_marked_vectors})
    vector_index->apply_tf_idf(vectors.in_target_style);

  std::vector<Synonym> synonyms;
  std::unordered_map<Hash, float> best_score_by_target;
  for (const ContextVector& source_marked : source_marked_vectors.get_vectors()) {
    cancellation.throw_if_cancelled();
    if (stats.get_count(kSourceStyle, source_marked.phrase) <
        kSharedKanjiThreshold.min_source_count)
      continue;
    auto ranked_synonyms = rank_synonyms(stats, vectors, source_marked);
    if (!ranked_synonyms.empty())
      ranked_synonyms[0].is_confident = is_top_synonym_confident(stats, ranked_synonyms);
    for (const Synonym& synonym : ranked_synonyms) {
      float& best_score =
          best_score_by_target[hash_phrase(synonym.target, /*lemmatize_last=*/true)];
      best_score = std::max(best_score, synonym.similarity_score);
      synonyms.push_back(synonym);
    }
  }
  for (auto& [source, target, similarity_score, is_confident] : synonyms)
    is_confident &=
        similarity_score >=
        kMinRatioToBestSource * best_score_by_target[hash_phrase(target, /*lemmatize_last=*/true)];
  return synonyms;
}

}  // namespace buntai::edit_model
