#include "edit_model/source_encoder.h"

#include <algorithm>

#include "core/token_ids.h"
#include "edit_model/actions.h"
#include "edit_model/ending_normalization.h"
#include "edit_model/whitespace.h"

namespace buntai::edit_model {
namespace {

// The token edit logit of the EOS row, for which the proposer computes none.
constexpr float kEosTokenEditLogit = -3;

int32_t get_logit_bucket(const WordProposals& word_proposals) {
  constexpr int32_t kBucketCount = EditVocabulary::kLogitBucketCount;
  return std::clamp<int32_t>(
      std::floor(compute_total_edit_logit(word_proposals)) + kBucketCount / 2 + 1, 0,
      kBucketCount - 1);
}

int32_t to_fixed_point(float value) { return std::lround(value * kFixedPointScale); }

}  // namespace

float compute_total_edit_logit(const WordProposals& word_proposals) {
  float odds = std::exp(word_proposals.token_edit_logit);
  for (const auto& proposal : word_proposals.proposals) odds += std::exp(proposal.logit);
  return std::log(odds);
}

std::vector<int32_t> SourceEncoder::encode_source(std::string_view source,
                                                  EditCalibration calibration) const {
  const std::string normalized_source = normalize_source(source);
  const TokenizedSentence sentence(japanese::tokenize_words(mecab_, normalized_source));
  return encode_columns(sentence, propose_edits(sentence, proposer_.counts), calibration);
}

std::string SourceEncoder::normalize_source(std::string_view source) const {
  const auto compact = remove_whitespace(mecab_, proposer_.counts, source);
  return normalize_ending(mecab_, proposer_.counts, compact.text).text;
}

std::vector<WordProposals> SourceEncoder::propose_edits(const TokenizedSentence& sentence,
                                                        const Counts& visible_counts) const {
  std::vector<WordProposals> word_proposals;
  word_proposals.reserve(sentence.words.size());
  for (int32_t word_index = 0; word_index < std::ssize(sentence.words); ++word_index)
    word_proposals.push_back(proposer_.propose_edits(visible_counts, sentence.words, word_index));
  return word_proposals;
}

std::vector<int32_t> SourceEncoder::encode_columns(const TokenizedSentence& sentence,
                                                   std::span<const WordProposals> word_proposals,
                                                   EditCalibration calibration) const {
  // kDelete represents an empty replacement, and kFirstProposalAction a subword with no insert
  // action.
  auto get_action_id = [&](const std::string& subword) {
    return subword.empty()
               ? kDelete
               : vocabulary_.get_insertions().find_id(subword).value_or(kFirstProposalAction);
  };
  auto encode_token_edit_logit = [&](float logit) {
    return calibration.allow_token_edits ? to_fixed_point(logit) : kMaskedLogit;
  };
  std::vector<int32_t> values((sentence.subwords.size() + 1) * kColumnCount);
  auto row = values.begin();
  for (size_t index = 0; index < sentence.subwords.size(); ++index, row += kColumnCount) {
    const Subword& subword = sentence.subwords[index];
    const WordProposals& current = word_proposals[sentence.get_word_index(index)];
    row[kWord] = vocabulary_.get_word_id(subword.surface);
    row[kPartOfSpeech] = vocabulary_.get_part_of_speech_id(subword);
    row[kInflection] = vocabulary_.get_inflection_id(subword);
    row[kEditLogitBucket] =
        vocabulary_.get_logit_bucket_id(get_logit_bucket(current), !current.proposals.empty());
    row[kRemovable] = vocabulary_.is_removable(subword);
    row[kTokenEditLogit] = encode_token_edit_logit(current.token_edit_logit);
    row[kNetworkWeight] = to_fixed_point(calibration.network_weight);
    if (!subword.is_word_start()) continue;
    auto proposal_columns = row + kFirstProposal;
    for (const auto& proposal : current.proposals) {
      proposal_columns[kSpanLength] = sentence.word_starts[proposal.end_word] - index;
      proposal_columns[kLogit] = to_fixed_point(proposal.logit + calibration.proposal_bias);
      proposal_columns[kFirstSubword] = get_action_id(proposal.first_subword);
      proposal_columns[kLastSubword] = get_action_id(proposal.last_subword);
      proposal_columns += kProposalColumnCount;
    }
  }
  std::fill_n(row, kEmbeddingColumnCount, core::kEosId);
  row[kTokenEditLogit] = encode_token_edit_logit(kEosTokenEditLogit);
  return values;
}

}  // namespace buntai::edit_model
