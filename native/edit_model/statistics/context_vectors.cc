#include "edit_model/statistics/context_vectors.h"

#include <cmath>

namespace buntai::edit_model {
namespace {

// Content words within this distance on either side are bag-of-words contexts.
constexpr int32_t kWindowRadius = 6;
// More frequent contexts are dropped: they are uninformative, and would dominate the running time.
constexpr size_t kMaxDocumentFrequency = 400;

}  // namespace

void ContextVectorIndex::add_occurrence(Words sentence, Range range) {
  const Words phrase = range.slice(sentence);
  const auto [entry, is_new] =
      vector_indices_.try_emplace(hash_phrase(phrase, /*lemmatize_last=*/true), vectors_.size());
  if (is_new) vectors_.push_back({phrase});
  auto count_context = [&, index = entry->second](Hash context) {
    if (++vectors_[index].context_weights[context] == 1)
      inverted_index_[context].emplace_back(index, 0);
  };
  auto get_lemma = [&](int32_t index) {
    return japanese::get_word_or_boundary(sentence, index).lemma_hash;
  };
  // The lemmas on each side, by increasing distance.
  const Hash left[] = {get_lemma(range.begin - 1), get_lemma(range.begin - 2),
                       get_lemma(range.begin - 3)};
  const Hash right[] = {get_lemma(range.end), get_lemma(range.end + 1), get_lemma(range.end + 2)};
  for (const Hash context :
       {hash_combine(1, left[0]), hash_combine(2, right[0]), hash_combine(3, left[0], right[0]),
        hash_combine(4, left[0], left[1]), hash_combine(5, right[0], right[1]),
        hash_combine(6, left[0], left[1], right[0]), hash_combine(7, left[0], right[0], right[1]),
        hash_combine(8, left[0], left[1], left[2]), hash_combine(9, right[0], right[1], right[2])})
    count_context(context);
  for (int32_t index = range.begin - kWindowRadius; index < range.end + kWindowRadius; ++index) {
    const Word& word = japanese::get_word_or_boundary(sentence, index);
    if (!word.is_function_word && (index < range.begin || index >= range.end))
      count_context(word.lemma_hash);
  }
}

void ContextVectorIndex::apply_tf_idf(const ContextVectorIndex& reference) {
  for (auto& [phrase, context_weights] : vectors_) {
    float squared_norm = 0;
    for (auto& [context, weight] : context_weights) {
      const auto entry = reference.inverted_index_.find(context);
      const float document_frequency =
          entry == reference.inverted_index_.end() ? 1 : entry->second.size();
      weight = std::log1p(weight) * std::log((reference.vectors_.size() + 2) / document_frequency);
      squared_norm += weight * weight;
      if (document_frequency > kMaxDocumentFrequency) weight = 0;
    }
    std::erase_if(context_weights, [](const auto& entry) { return entry.second == 0; });
    for (auto& [context, weight] : context_weights) weight /= std::sqrt(squared_norm);
  }
  for (auto& [context, postings] : inverted_index_) {
    for (auto& [index, weight] : postings) {
      const auto entry = vectors_[index].context_weights.find(context);
      if (entry != vectors_[index].context_weights.end()) weight = entry->second;
    }
  }
}

float ContextVectorIndex::compute_cosine_similarity(const ContextVector& query,
                                                    Words phrase) const {
  const auto index_entry = vector_indices_.find(hash_phrase(phrase, /*lemmatize_last=*/true));
  if (index_entry == vector_indices_.end()) return 0;
  const auto& phrase_weights = vectors_[index_entry->second].context_weights;
  float similarity = 0;
  for (const auto& [context, query_weight] : query.context_weights) {
    if (const auto entry = phrase_weights.find(context); entry != phrase_weights.end())
      similarity += query_weight * entry->second;
  }
  return similarity;
}

std::vector<float> ContextVectorIndex::compute_cosine_similarities(
    const ContextVector& query) const {
  std::vector<float> similarities(vectors_.size());
  for (const auto& [context, query_weight] : query.context_weights) {
    const auto entry = inverted_index_.find(context);
    if (entry == inverted_index_.end()) continue;
    for (const auto& [index, weight] : entry->second) similarities[index] += query_weight * weight;
  }
  return similarities;
}

}  // namespace buntai::edit_model
