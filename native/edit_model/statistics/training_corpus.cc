#include "edit_model/statistics/training_corpus.h"

#include <unordered_set>

#include "edit_model/statistics/ngram_stats.h"
#include "edit_model/statistics/rule_counts.h"

namespace buntai::edit_model {
namespace {

// The approximate number of count keys that a pair produces per byte of its source and target.
constexpr size_t kKeysPerByte = 2;

void add_pair_counts(Counts& counts, const RuleTable& rule_table,
                     const TrainingCorpus::TrainingPair& pair) {
  NgramStats::count_ngrams(counts, kSourceStyle, pair.source);
  NgramStats::count_ngrams(counts, kTargetStyle, pair.target);
  add_rule_counts(counts, rule_table, pair, pair.rule_hunks);
}

}  // namespace

void TrainingCorpus::add_pairs(text::Texts sources, text::Texts targets,
                               const text::ParallelContext& parallel) {
  core::require(sources.size() == targets.size(), "one target per source");
  const size_t first_source = string_storage_.size(), first_target = first_source + sources.size();
  for (const text::Texts side : {sources, targets})
    string_storage_.insert(string_storage_.end(), side.begin(), side.end());
  auto aligned_pairs = parallel.map(sources.size(), [&](size_t index) {
    return AlignedPair(japanese::tokenize_words(*mecab_, string_storage_[first_source + index]),
                       japanese::tokenize_words(*mecab_, string_storage_[first_target + index]));
  });
  for (size_t index = 0; index < aligned_pairs.size(); ++index) {
    if (pair_indices_.try_emplace(hash_pair(sources[index], targets[index]), pairs_.size()).second)
      pairs_.push_back({std::move(aligned_pairs[index])});
  }
}

void TrainingCorpus::add_unpaired_text(text::Style style, text::Texts texts,
                                       const text::ParallelContext& parallel) {
  const size_t first_text = string_storage_.size();
  string_storage_.insert(string_storage_.end(), texts.begin(), texts.end());
  auto sentences = parallel.map(texts.size(), [&](size_t index) {
    return japanese::tokenize_words(*mecab_, string_storage_[first_text + index]);
  });
  for (size_t index = 0; index < texts.size(); ++index) {
    if (unpaired_text_indices_
            .try_emplace(hash_combine(style, hash_string(texts[index])), unpaired_texts_.size())
            .second)
      unpaired_texts_.push_back({style, std::move(sentences[index])});
  }
}

const TrainingCorpus::TrainingPair* TrainingCorpus::find_pair(std::string_view source,
                                                              std::string_view target) const {
  const auto entry = pair_indices_.find(hash_pair(source, target));
  return entry == pair_indices_.end() ? nullptr : &pairs_[entry->second];
}

RuleTable TrainingCorpus::extract_rules(const core::CancellationToken& cancellation) {
  // The hashes of the rules that some pair has as a complete hunk, and of those in rule_table.
  std::unordered_set<Hash> attested_rules, added_rules;
  for (const TrainingPair& pair : pairs_) {
    for (const Hunk& hunk : pair.hunks) {
      if (!hunk.deleted.empty()) attested_rules.insert(pair.make_rule(hunk).hash);
    }
  }
  RuleTable rule_table;
  for (TrainingPair& pair : pairs_) {
    cancellation.throw_if_cancelled();
    pair.rule_hunks = extract_rule_hunks(
        pair, [&](const Rule& rule) { return attested_rules.contains(rule.hash); });
    for (const Hunk& hunk : pair.rule_hunks) {
      if (const Rule rule = pair.make_rule(hunk); added_rules.insert(rule.hash).second)
        rule_table.add_rule(rule);
    }
  }
  return rule_table;
}

Counts TrainingCorpus::compute_counts(const RuleTable& rule_table,
                                      const core::CancellationToken& cancellation) const {
  Counts counts;
  for (const TrainingPair& pair : pairs_) {
    cancellation.throw_if_cancelled();
    add_pair_counts(counts, rule_table, pair);
  }
  for (const auto& [style, words] : unpaired_texts_) {
    cancellation.throw_if_cancelled();
    NgramStats::count_ngrams(counts, style, words);
  }
  return counts;
}

Counts TrainingCorpus::get_leave_one_out_counts(const Counts& counts, const RuleTable& rule_table,
                                                std::string_view source,
                                                std::string_view target) const {
  auto view = Counts::make_difference_view(counts, kKeysPerByte * (source.size() + target.size()));
  if (const TrainingPair* pair = find_pair(source, target))
    add_pair_counts(view, rule_table, *pair);
  for (const auto& [style, sentence] : {std::pair(kSourceStyle, source), {kTargetStyle, target}}) {
    const auto entry = unpaired_text_indices_.find(hash_combine(style, hash_string(sentence)));
    if (entry != unpaired_text_indices_.end())
      NgramStats::count_ngrams(view, style, unpaired_texts_[entry->second].words);
  }
  return view;
}

}  // namespace buntai::edit_model
