#pragma once
#include "edit_model/edit_vocabulary.h"
#include "edit_model/proposer/proposer.h"
#include "edit_model/tokenized_sentence.h"

namespace buntai::edit_model {

// The result of applying a sequence of actions to a sentence.
struct ActionTrace {
  struct Position {
    size_t subword_index;  // In the source.
    size_t output_offset;  // In bytes of `text`.
  };
  std::string text;
  // [actions + 1]: the position before each action, then the final position.
  std::vector<Position> positions;
  // The indices of the actions that accept a proposal with has_auxiliary.
  std::vector<int32_t> auxiliary_action_indices;
};

// Converts the network's actions into text. No action sequence may contain EOS.
class ActionDecoder {
 public:
  ActionDecoder(const text::Mecab& mecab, const EditVocabulary& vocabulary,
                const Proposer& proposer)
      : mecab_(mecab), vocabulary_(vocabulary), proposer_(proposer) {}

  // Applies `actions` to the normalized source, reverts the edits that GrammarChecker rejects, and
  // restores the whitespace and the ending that normalization removed.
  text::EditedText decode_with_edits(std::string_view source,
                                     std::span<const int32_t> actions) const;
  // Applies every action, with no grammar check.
  ActionTrace apply_actions(const TokenizedSentence& sentence,
                            std::span<const int32_t> actions) const;

 private:
  // `source` is the text of a CompactSentence.
  text::EditedText decode_compact_sentence(std::string_view source,
                                           std::span<const int32_t> actions) const;

  const text::Mecab& mecab_;
  const EditVocabulary& vocabulary_;
  const Proposer& proposer_;
};

}  // namespace buntai::edit_model
