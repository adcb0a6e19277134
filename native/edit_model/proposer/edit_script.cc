#include "edit_model/proposer/edit_script.h"

#include <algorithm>
#include <optional>

namespace buntai::edit_model {
namespace {

// Walks the alignment path. In a point (i, j), `i` indexes source words and `j` target words.
class EditScriptBuilder {
 public:
  EditScriptBuilder(Words source, Words target, std::span<const WordProposals> word_proposals)
      : target_(target),
        word_proposals_(word_proposals),
        hunks_(text::align_surfaces(source, target)) {
    const auto source_length = static_cast<int32_t>(source.size());
    const auto target_length = static_cast<int32_t>(target.size());
    hunks_.push_back({{source_length, source_length}, {target_length, target_length}});
  }

  std::vector<EditOperation> build_script() const {
    std::vector<EditOperation> script;
    for (int32_t i = 0, j = 0; i < hunks_.back().deleted.end || j < hunks_.back().inserted.end;) {
      script.push_back(select_operation(i, j));
      i = script.back().deleted.end;
      j = script.back().inserted.end;
    }
    return script;
  }

 private:
  EditOperation select_operation(int32_t i, int32_t j) const {
    if (auto operation = match_proposals(i, j)) return *operation;
    const auto& [deleted, inserted] = *std::ranges::find_if(hunks_, [&](const Hunk& hunk) {
      return i < hunk.deleted.end || (i == hunk.deleted.end && j < hunk.inserted.end);
    });
    if (i < deleted.begin) return {{{i, i + 1}, {j, j + 1}}, /*is_keep=*/true};
    // A hunk may consist of adjacent edits. If a proposal matches a later one, stop before it.
    for (int32_t source_split = i + 1; source_split < deleted.end; ++source_split) {
      if (word_proposals_.empty() || word_proposals_[source_split].proposals.empty()) continue;
      for (int32_t target_split = j + 1; target_split < inserted.end; ++target_split) {
        if (match_proposals(source_split, target_split))
          return {{{i, source_split}, {j, target_split}}};
      }
    }
    return {{{i, deleted.end}, {j, inserted.end}}};
  }

  std::optional<EditOperation> match_proposals(int32_t i, int32_t j) const {
    if (i >= std::ssize(word_proposals_)) return std::nullopt;
    std::optional<EditOperation> operation;
    const auto& proposals = word_proposals_[i].proposals;
    for (int32_t index = 0; index < std::ssize(proposals); ++index) {
      std::string_view unmatched_text = proposals[index].text;
      const int32_t source_end = proposals[index].end_word;
      int32_t target_end = j;
      for (; target_end < std::ssize(target_) &&
             unmatched_text.starts_with(target_[target_end].surface);
           ++target_end)
        unmatched_text.remove_prefix(target_[target_end].surface.size());
      if (!unmatched_text.empty() || !is_on_alignment_path(source_end, target_end)) continue;
      // A deletion that ends inside a hunk only defers the hunk's insertion, so it is not gold.
      if (target_end == j && is_inside_hunk(source_end, target_end)) continue;
      if (!operation) operation = {{{i, source_end}, {j, target_end}}};
      operation->gold_indices.push_back(index);
    }
    return operation;
  }

  // Whether (i, j) is strictly inside a hunk on both sides.
  bool is_inside_hunk(int32_t i, int32_t j) const {
    return std::ranges::any_of(hunks_, [&](const Hunk& hunk) {
      return i > hunk.deleted.begin && i < hunk.deleted.end && j > hunk.inserted.begin &&
             j < hunk.inserted.end;
    });
  }

  // Whether (i, j) is on a diagonal of matching words, or strictly inside a hunk.
  bool is_on_alignment_path(int32_t i, int32_t j) const {
    int32_t match_begin = 0;
    for (const auto& [deleted, inserted] : hunks_) {
      if (i >= match_begin && i <= deleted.begin && deleted.begin - i == inserted.begin - j)
        return true;
      match_begin = deleted.end;
    }
    return is_inside_hunk(i, j);
  }

  Words target_;
  std::span<const WordProposals> word_proposals_;
  std::vector<Hunk> hunks_;  // Ends with an empty sentinel hunk.
};

}  // namespace

std::vector<EditOperation> compute_edit_script(Words source, Words target,
                                               std::span<const WordProposals> word_proposals) {
  return EditScriptBuilder(source, target, word_proposals).build_script();
}

}  // namespace buntai::edit_model
