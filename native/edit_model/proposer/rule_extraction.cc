#include "edit_model/proposer/rule_extraction.h"

#include "japanese/conjugation.h"

namespace buntai::edit_model {
namespace {

// Hunks at most this far apart are also merged, because the words between them may match by chance.
constexpr int32_t kMaxGapWords = 2;

bool is_within_length_limits(const Hunk& hunk) {
  return hunk.deleted.size() <= RuleTable::kMaxSourceWords &&
         hunk.inserted.size() <= RuleTable::kMaxTargetWords;
}

// Appends both parts of the first split of `hunk` in which either part `is_attested`.
void append_split_hunks(const AlignedPair& pair, const Hunk& hunk,
                        const std::function<bool(const Rule&)>& is_attested,
                        std::vector<Hunk>& rule_hunks) {
  const auto [deleted, inserted] = hunk;
  for (int32_t source_split = deleted.begin + 1; source_split < deleted.end; ++source_split) {
    for (int32_t target_split = inserted.begin + 1; target_split < inserted.end; ++target_split) {
      const Hunk left{{deleted.begin, source_split}, {inserted.begin, target_split}};
      const Hunk right{{source_split, deleted.end}, {target_split, inserted.end}};
      if (!is_attested(pair.make_rule(left)) && !is_attested(pair.make_rule(right))) continue;
      rule_hunks.insert(rule_hunks.end(), {left, right});
      return;
    }
  }
}

}  // namespace

Rule AlignedPair::make_rule(const Hunk& hunk) const {
  const auto deleted = hunk.deleted.slice<Word>(source),
             inserted = hunk.inserted.slice<Word>(target);
  const Word& next = japanese::get_word_or_boundary(source, hunk.deleted.end);
  const bool is_lemmatized =
      !inserted.empty() && deleted.back().is_inflectable && inserted.back().is_inflectable &&
      japanese::conjugate_like(inserted.back(), deleted.back(), next) == inserted.back().surface;
  return {deleted, inserted, is_lemmatized};
}

std::vector<Hunk> extract_rule_hunks(const AlignedPair& pair,
                                     const std::function<bool(const Rule&)>& is_attested) {
  std::vector<Hunk> rule_hunks;
  for (auto hunk = pair.hunks.begin(); hunk != pair.hunks.end(); ++hunk) {
    if (!is_within_length_limits(*hunk)) continue;
    const auto [deleted, inserted] = *hunk;
    const Hunk left_anchored{{deleted.begin - 1, deleted.end}, {inserted.begin - 1, inserted.end}};
    const Hunk right_anchored{{deleted.begin, deleted.end + 1}, {inserted.begin, inserted.end + 1}};
    if (!deleted.empty()) rule_hunks.push_back(*hunk);
    if (deleted.empty() && deleted.begin > 0) rule_hunks.push_back(left_anchored);
    if (deleted.empty() && deleted.end < std::ssize(pair.source))
      rule_hunks.push_back(right_anchored);
    append_split_hunks(pair, *hunk, is_attested, rule_hunks);
    for (auto last_hunk = hunk + 1; last_hunk != pair.hunks.end(); ++last_hunk) {
      if (last_hunk->deleted.begin - last_hunk[-1].deleted.end > kMaxGapWords) break;
      rule_hunks.push_back(
          {{deleted.begin, last_hunk->deleted.end}, {inserted.begin, last_hunk->inserted.end}});
    }
  }
  std::erase_if(rule_hunks, [](const Hunk& hunk) { return !is_within_length_limits(hunk); });
  return rule_hunks;
}

}  // namespace buntai::edit_model
