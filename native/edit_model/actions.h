#pragma once
#include <cstdint>

// The input and output encoding of the edit model, shared by EditProcessor and by
// models/edit_transformer.cc in the engine addon. Source tokens are subwords with features and
// proposed edits; target tokens are actions. Saved models depend on these values.
namespace buntai::edit_model {

// The maximum number of proposals that start at one subword.
inline constexpr int32_t kMaxProposals = 3;

// The columns of a source token. The first kEmbeddingColumnCount are embedding ids.
// kEditLogitBucket is the quantized log-odds of any edit at the word. kRemovable is 1 if kDelete is
// allowed. kTokenEditLogit is the logit of a token-level edit that no proposal covers.
// kNetworkWeight scales the network's contribution to the logits of proposals.
enum Column : int32_t {
  kWord,
  kPartOfSpeech,
  kInflection,
  kEditLogitBucket,
  kRemovable,
  kTokenEditLogit,
  kNetworkWeight,
  kFirstProposal
};
inline constexpr int32_t kEmbeddingColumnCount = kRemovable;
// The columns of a proposal: the number of subwords that it replaces (0 if there is no proposal),
// its logit, and the first and last subwords that it inserts, as action ids.
enum ProposalColumn : int32_t {
  kSpanLength,
  kLogit,
  kFirstSubword,
  kLastSubword,
  kProposalColumnCount
};
inline constexpr int32_t kColumnCount = kFirstProposal + kMaxProposals * kProposalColumnCount;
// Logits and scales in columns are fixed-point numbers with this denominator.
inline constexpr int32_t kFixedPointScale = 256;
// The fixed-point encoding of a logit of -inf.
inline constexpr int32_t kMaskedLogit = INT32_MIN;

// Action ids. core::kEosId is also an action.
inline constexpr int32_t kKeep = 2;
inline constexpr int32_t kDelete = 3;
// Skips a subword whose change in a training pair cannot be learned. Masked during decoding.
inline constexpr int32_t kSkip = 4;
// kFirstProposalAction + i accepts proposal i of the current subword.
inline constexpr int32_t kFirstProposalAction = 5;
// Each id from here on inserts one subword of the insertion vocabulary.
inline constexpr int32_t kFirstInsertAction = kFirstProposalAction + kMaxProposals;

}  // namespace buntai::edit_model
