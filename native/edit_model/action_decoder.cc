#include "edit_model/action_decoder.h"

#include <algorithm>

#include "edit_model/actions.h"
#include "edit_model/ending_normalization.h"
#include "edit_model/grammar_checker.h"
#include "edit_model/whitespace.h"

namespace buntai::edit_model {
namespace {

bool is_token_edit_action(int32_t action) {
  return action == kDelete || action >= kFirstInsertAction;
}

// Returns the range of action indices of each edit. A stem that is kept directly after an insertion
// does not end the edit, so that お|読|みになる is a single edit.
std::vector<Range> group_actions_into_edits(const TokenizedSentence& sentence,
                                            std::span<const int32_t> actions,
                                            const ActionTrace& trace) {
  std::vector<Range> groups;
  for (int32_t step = 0; step < std::ssize(actions); ++step) {
    if (actions[step] == kKeep) continue;
    const int32_t kept_count = groups.empty() ? INT32_MAX : step - groups.back().end;
    const bool continues_edit =
        kept_count == 0 || (kept_count == 1 && actions[step - 2] >= kFirstInsertAction &&
                            sentence.subwords[trace.positions[step - 1].subword_index].is_stem);
    if (!continues_edit) groups.push_back({step, step});
    groups.back().end = step + 1;
  }
  return groups;
}

}  // namespace

text::EditedText ActionDecoder::decode_with_edits(std::string_view source,
                                                  std::span<const int32_t> actions) const {
  const auto compact = remove_whitespace(mecab_, proposer_.counts, source);
  return restore_whitespace(mecab_, source, compact,
                            decode_compact_sentence(compact.text, actions));
}

ActionTrace ActionDecoder::apply_actions(const TokenizedSentence& sentence,
                                         std::span<const int32_t> actions) const {
  ActionTrace trace;
  trace.positions.reserve(actions.size() + 1);
  size_t subword_index = 0;
  for (const int32_t action : actions) {
    trace.positions.push_back({subword_index, trace.text.size()});
    if (action >= kFirstInsertAction) {
      trace.text += vocabulary_.get_insertions().get_entry(action);
      continue;
    }
    core::require(subword_index < sentence.subwords.size(),
                  "actions that do not advance past the last source subword");
    if (action < kFirstProposalAction) {
      if (action != kDelete) trace.text += sentence.subwords[subword_index].surface;
      ++subword_index;
      continue;
    }
    const int32_t word_index = sentence.get_word_index(subword_index);
    const auto proposals =
        proposer_.propose_edits(proposer_.counts, sentence.words, word_index).proposals;
    const size_t proposal_index = action - kFirstProposalAction;
    core::require(proposal_index < proposals.size(),
                  "each proposal action to refer to an existing proposal");
    const Proposal& proposal = proposals[proposal_index];
    trace.text += proposal.text;
    if (proposal.has_auxiliary)
      trace.auxiliary_action_indices.push_back(trace.positions.size() - 1);
    subword_index = sentence.word_starts[proposal.end_word];
  }
  trace.positions.push_back({subword_index, trace.text.size()});
  return trace;
}

text::EditedText ActionDecoder::decode_compact_sentence(std::string_view source,
                                                        std::span<const int32_t> actions) const {
  const auto normalized = normalize_ending(mecab_, proposer_.counts, source);
  const TokenizedSentence sentence(japanese::tokenize_words(mecab_, normalized.text));
  const ActionTrace trace = apply_actions(sentence, actions);
  const std::string_view output = trace.text;
  auto get_source_offset = [&](size_t step) -> int32_t {
    const size_t subword_index = trace.positions[step].subword_index;
    if (subword_index == sentence.subwords.size()) return normalized.text.size();
    return sentence.subwords[subword_index].surface.data() - normalized.text.data();
  };
  GrammarChecker grammar_checker(mecab_, proposer_.counts, sentence.words, output);
  text::EditedText result;
  for (Range steps : group_actions_into_edits(sentence, actions, trace)) {
    const auto begin = trace.positions[steps.begin], end = trace.positions[steps.end];
    const Range source_bytes{get_source_offset(steps.begin), get_source_offset(steps.end)};
    const Range output_bytes(begin.output_offset, end.output_offset);
    text::EditSpan edit =
        text::trim_common_affixes(normalized.text, output, {source_bytes, output_bytes, steps});
    if (edit.source_bytes.empty() && edit.output_bytes.empty()) continue;
    if (edit.source_bytes.end > normalized.editable_length) continue;
    const bool is_token_edit = std::ranges::any_of(steps.slice(actions), is_token_edit_action);
    auto is_in_edit = [&](int32_t step) { return step >= steps.begin && step < steps.end; };
    if (is_token_edit || std::ranges::any_of(trace.auxiliary_action_indices, is_in_edit)) {
      const Subword* previous =
          begin.subword_index > 0 ? &sentence.subwords[begin.subword_index - 1] : nullptr;
      const size_t stem_length = previous && previous->is_stem ? previous->surface.size() : 0;
      if (grammar_checker.is_ungrammatical(
              {output.substr(edit.output_bytes.begin, edit.output_bytes.size()),
               output.substr(begin.output_offset - stem_length, stem_length), is_token_edit}))
        continue;
    }
    // A token-level edit is terminated by the next action, which therefore also determines it.
    edit.output_tokens.end += is_token_edit;
    result.append_edit(source, output, edit);
  }
  // If decoding stopped at the length limit, the actions end early and the remaining source is
  // deleted.
  const int32_t consumed_length = get_source_offset(actions.size());
  const Range remainder(
      consumed_length < normalized.editable_length ? consumed_length : source.size(),
      source.size());
  result.append_edit(source, output, {remainder, {}, {}});
  return result;
}

}  // namespace buntai::edit_model
