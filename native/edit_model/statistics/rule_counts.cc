#include "edit_model/statistics/rule_counts.h"

#include "edit_model/statistics/marked_phrases.h"

namespace buntai::edit_model {

void add_rule_counts(Counts& counts, const RuleTable& rule_table, const AlignedPair& pair,
                     std::span<const Hunk> rule_hunks) {
  const Words words = pair.source;
  auto count_in_contexts = [&](CountType count_type, Hash hash, Range phrase) {
    for (const Hash context_hash : hash_contexts(words, phrase))
      counts.add(hash_combine(count_type, hash, context_hash), 1);
  };
  auto is_changed = [&](Range phrase) {
    return std::ranges::any_of(pair.hunks, [&](const Hunk& hunk) {
      return hunk.deleted.begin < phrase.end && hunk.deleted.end > phrase.begin;
    });
  };
  for (const Hunk& hunk : rule_hunks) {
    const Rule rule = pair.make_rule(hunk);
    count_in_contexts(kAppliedCount, rule.hash, hunk.deleted);
    if (const Hash pattern_hash = hash_edit_pattern(rule.source, rule.target))
      counts.add(hash_combine(kEditPatternCount, pattern_hash), 1);
  }
  for (int32_t begin = 0; begin < std::ssize(words); ++begin) {
    const CountType count_type = is_changed({begin, begin + 1}) ? kChangedCount : kKeptCount;
    counts.add(hash_combine(count_type, words[begin].lemma_hash), 1);
    counts.add(get_tag_count_key(count_type, words[begin]), 1);
    for_each_source_phrase(words, begin, [&](Range phrase, Hash source_hash) {
      if (rule_table.find_rules(source_hash).empty()) return;
      // A rule that only inserts next to its source counts as changing that source.
      const bool is_rule_applied = std::ranges::any_of(rule_hunks, [&](const Hunk& hunk) {
        return hunk.deleted.begin == phrase.begin && hunk.deleted.end == phrase.end;
      });
      if (is_rule_applied || is_changed(phrase)) {
        counts.add(hash_combine(kChangedCount, source_hash, kAnyContext), 1);
      } else {
        count_in_contexts(kKeptCount, source_hash, phrase);
      }
    });
  }
}

}  // namespace buntai::edit_model
