#pragma once
#include "edit_model/source_encoder.h"
#include "edit_model/statistics/training_corpus.h"

namespace buntai::edit_model {

// Encodes a target as the gold actions that produce it from its source.
class TargetEncoder {
 public:
  TargetEncoder(const text::Mecab& mecab, const EditVocabulary& vocabulary,
                const TrainingCorpus& corpus, const Proposer& proposer,
                const SourceEncoder& source_encoder)
      : mecab_(mecab),
        vocabulary_(vocabulary),
        corpus_(corpus),
        proposer_(proposer),
        source_encoder_(source_encoder) {}

  // Also encodes the source, because the actions refer to its proposals. A pair in the corpus gets
  // leave-one-out proposals. With `drop_proposals` it gets none, and only its functional edits are
  // encoded. Edits that the vocabulary cannot express become kSkip actions.
  text::EncodedPair encode_pair(std::string_view source, std::string_view target,
                                bool drop_proposals) const;

 private:
  void append_token_edit_actions(Words deleted_words, Words inserted_words, bool is_functional_only,
                                 std::vector<int32_t>& actions) const;

  const text::Mecab& mecab_;
  const EditVocabulary& vocabulary_;
  const TrainingCorpus& corpus_;
  const Proposer& proposer_;
  const SourceEncoder& source_encoder_;
};

// Selects a fraction `proposal_dropout` of all pairs, deterministically by their hash.
inline bool should_drop_proposals(std::string_view source, std::string_view target,
                                  float proposal_dropout) {
  return hash_pair(source, target) % 100 < 100 * proposal_dropout;
}

}  // namespace buntai::edit_model
