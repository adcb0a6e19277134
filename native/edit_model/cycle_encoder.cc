#include "edit_model/cycle_encoder.h"

#include "core/token_ids.h"
#include "edit_model/actions.h"

namespace buntai::edit_model {

core::CycleBatch CycleEncoder::encode_batch(text::Texts sources, const core::Sequences& outputs,
                                            float proposal_dropout,
                                            const core::CancellationToken& cancellation) const {
  core::require(std::ssize(sources) == outputs.size(), "one output per source");
  core::CycleBatch batch;
  for (const auto& subword : forward_.vocabulary.get_insertions().get_entries())
    batch.id_map.push_back(reverse_.vocabulary.get_word_id(subword));
  for (size_t index = 0; index < sources.size(); ++index) {
    cancellation.throw_if_cancelled();
    append_example(sources[index], outputs[index], proposal_dropout, batch);
  }
  return batch;
}

void CycleEncoder::append_example(std::string_view source, std::span<const int32_t> actions,
                                  float proposal_dropout, core::CycleBatch& batch) const {
  const std::string normalized_source = forward_.source_encoder.normalize_source(source);
  const TokenizedSentence sentence(japanese::tokenize_words(mecab_, normalized_source));
  const auto word_proposals =
      forward_.source_encoder.propose_edits(sentence, forward_.proposer.counts);
  const ActionTrace trace = forward_.action_decoder.apply_actions(sentence, actions);
  std::map<size_t, int32_t> token_index_by_offset;
  const TokenizedSentence rewrite(japanese::tokenize_words(mecab_, trace.text));
  for (const Subword& subword : rewrite.subwords)
    token_index_by_offset.emplace(subword.surface.data() - trace.text.data(),
                                  token_index_by_offset.size());

  // core::CycleBatch::alignments describes the columns.
  constexpr int32_t kAlignmentColumnCount = 1 + kFirstInsertAction;
  std::vector<int32_t> alignments(trace.positions.size() * kAlignmentColumnCount,
                                  core::CycleBatch::kNone);
  for (size_t step = 0; step < actions.size(); ++step) {
    const auto [subword_index, output_offset] = trace.positions[step];
    const auto token = token_index_by_offset.find(output_offset);
    if (token == token_index_by_offset.end() ||
        trace.positions[step + 1].output_offset == output_offset)
      continue;
    alignments[step * kAlignmentColumnCount] = token->second;
    if (subword_index == sentence.subwords.size()) continue;
    auto reverse_ids = alignments.begin() + step * kAlignmentColumnCount + 1;
    reverse_ids[kKeep] = reverse_.vocabulary.get_word_id(sentence.subwords[subword_index].surface);
    reverse_ids += kFirstProposalAction;
    for (const auto& proposal : word_proposals[sentence.get_word_index(subword_index)].proposals)
      *reverse_ids++ = proposal.first_subword.empty()
                           ? core::CycleBatch::kNone
                           : reverse_.vocabulary.get_word_id(proposal.first_subword);
  }

  std::vector<int32_t> target_ids(actions.begin(), actions.end());
  target_ids.push_back(core::kEosId);
  batch.forward.sources.column_count = batch.backward.sources.column_count = kColumnCount;
  batch.alignments.column_count = kAlignmentColumnCount;
  batch.forward.push_back(
      {forward_.source_encoder.encode_columns(sentence, word_proposals, {}), target_ids});
  const bool drop_proposals =
      should_drop_proposals(trace.text, normalized_source, proposal_dropout);
  batch.backward.push_back(
      reverse_.target_encoder.encode_pair(trace.text, normalized_source, drop_proposals));
  batch.alignments.push_back(alignments);
}

}  // namespace buntai::edit_model
