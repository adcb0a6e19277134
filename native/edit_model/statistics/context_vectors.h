#pragma once
#include <map>
#include <unordered_map>

#include "edit_model/common_types.h"

namespace buntai::edit_model {

// A sparse distributional vector of a phrase. Its dimensions are the adjacent n-grams and the
// nearby content words.
struct ContextVector {
  Words phrase;
  std::map<Hash, float> context_weights = {};
};

// The context vectors of a set of phrases in one corpus. They point into its sentences.
class ContextVectorIndex {
 public:
  void add_occurrence(Words sentence, Range range);
  // Converts counts to L2-normalized TF-IDF weights. The document frequency of a context is the
  // number of vectors in `reference` that contain it.
  void apply_tf_idf(const ContextVectorIndex& reference);

  const std::vector<ContextVector>& get_vectors() const { return vectors_; }
  // Compares `query` with the vector of `phrase`, and returns 0 if there is none.
  float compute_cosine_similarity(const ContextVector& query, Words phrase) const;
  // Compares `query` with each of get_vectors().
  std::vector<float> compute_cosine_similarities(const ContextVector& query) const;

 private:
  std::vector<ContextVector> vectors_;
  std::unordered_map<Hash, size_t> vector_indices_;
  // Maps a context to its postings: the index of each vector that contains it, and its weight
  // there.
  std::unordered_map<Hash, std::vector<std::pair<size_t, float>>> inverted_index_;
};

}  // namespace buntai::edit_model
