#include "edit_model/target_encoder.h"

#include <algorithm>

#include "core/token_ids.h"
#include "edit_model/actions.h"
#include "edit_model/proposer/edit_script.h"

namespace buntai::edit_model {

text::EncodedPair TargetEncoder::encode_pair(std::string_view source, std::string_view target,
                                             bool drop_proposals) const {
  const auto* corpus_pair = corpus_.find_pair(source, target);
  const TokenizedSentence sentence(corpus_pair ? corpus_pair->source
                                               : japanese::tokenize_words(mecab_, source));
  const auto target_words =
      corpus_pair ? corpus_pair->target : japanese::tokenize_words(mecab_, target);
  auto word_proposals = source_encoder_.propose_edits(
      sentence,
      corpus_.get_leave_one_out_counts(proposer_.counts, proposer_.rule_table, source, target));
  if (drop_proposals) {
    for (auto& entry : word_proposals) entry = {{}, compute_total_edit_logit(entry)};
  }
  std::vector<int32_t> actions;
  for (const auto& operation : compute_edit_script(sentence.words, target_words, word_proposals)) {
    if (operation.gold_indices.empty()) {
      append_token_edit_actions(operation.deleted.slice<Word>(sentence.words),
                                operation.inserted.slice<Word>(target_words), drop_proposals,
                                actions);
    } else {
      actions.push_back(kFirstProposalAction + operation.gold_indices[0]);
    }
  }
  actions.push_back(core::kEosId);
  return {source_encoder_.encode_columns(sentence, word_proposals, {}), actions};
}

void TargetEncoder::append_token_edit_actions(Words deleted_words, Words inserted_words,
                                              bool is_functional_only,
                                              std::vector<int32_t>& actions) const {
  const auto& insertions = vocabulary_.get_insertions();
  auto is_removable = [&](const Subword& subword) { return vocabulary_.is_removable(subword); };
  auto is_insertable = [&](const Subword& subword) {
    return insertions.find_id(subword.surface).has_value();
  };
  std::vector<int32_t> edit_actions;
  bool is_encodable = true;
  for_each_subword_hunk(
      deleted_words, inserted_words, [&](int32_t kept_count, auto deleted, auto inserted) {
        is_encodable &= (is_functional_only ? is_functional_edit(deleted, inserted)
                                            : vocabulary_.is_learnable_edit(deleted, inserted)) &&
                        std::ranges::all_of(deleted, is_removable) &&
                        std::ranges::all_of(inserted, is_insertable);
        if (!is_encodable) return;
        edit_actions.insert(edit_actions.end(), kept_count, kKeep);
        edit_actions.insert(edit_actions.end(), deleted.size(), kDelete);
        for (const auto& subword : inserted)
          edit_actions.push_back(*insertions.find_id(subword.surface));
      });
  if (!is_encodable)
    edit_actions.assign(japanese::split_into_subwords(deleted_words).size(), kSkip);
  actions.insert(actions.end(), edit_actions.begin(), edit_actions.end());
}

}  // namespace buntai::edit_model
