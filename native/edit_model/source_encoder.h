#pragma once
#include "edit_model/edit_vocabulary.h"
#include "edit_model/proposer/proposer.h"
#include "edit_model/tokenized_sentence.h"

namespace buntai::edit_model {

// Adjusts the logits of proposals at inference time. Training uses the defaults.
struct EditCalibration {
  // Added to the logit of each proposal.
  float proposal_bias = 0;
  // Scales the network's contribution to those logits.
  float network_weight = 1;
  // Whether the network may also make token-level edits, which no proposal covers.
  bool allow_token_edits = true;
};

// Encodes a source as the network's input: one row of the columns of actions.h per subword.
class SourceEncoder {
 public:
  SourceEncoder(const text::Mecab& mecab, const EditVocabulary& vocabulary,
                const Proposer& proposer)
      : mecab_(mecab), vocabulary_(vocabulary), proposer_(proposer) {}

  // Runs the three stages below, for inference.
  std::vector<int32_t> encode_source(std::string_view source, EditCalibration calibration) const;

  // Applies remove_whitespace, then normalize_ending.
  std::string normalize_source(std::string_view source) const;
  // Returns one entry per word. `visible_counts` is the proposer's counts or a leave-one-out view.
  std::vector<WordProposals> propose_edits(const TokenizedSentence& sentence,
                                           const Counts& visible_counts) const;
  // Returns [subwords + 1, kColumnCount]. The last row is EOS.
  std::vector<int32_t> encode_columns(const TokenizedSentence& sentence,
                                      std::span<const WordProposals> word_proposals,
                                      EditCalibration calibration) const;

 private:
  const text::Mecab& mecab_;
  const EditVocabulary& vocabulary_;
  const Proposer& proposer_;
};

// Returns the log-odds of any edit at a word, proposed or not, against keeping it.
float compute_total_edit_logit(const WordProposals& word_proposals);

}  // namespace buntai::edit_model
