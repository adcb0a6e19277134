#pragma once
#include <algorithm>
#include <cmath>
#include <deque>
#include <unordered_map>

#include "edit_model/common_types.h"
#include "text/hash_index.h"
#include "text/tokenizers/tokenizer.h"

namespace buntai::edit_model {

// A rewrite rule: `target` may replace any occurrence of `source`.
struct Rule {
  Rule(Words source_words, Words target_words, bool is_lemmatized)
      : source(source_words.begin(), source_words.end()),
        target(target_words.begin(), target_words.end()),
        is_lemmatized(is_lemmatized),
        source_hash(hash_phrase(source_words, is_lemmatized)),
        hash(hash_combine(source_hash, hash_phrase(target_words, is_lemmatized))) {}

  std::vector<Word> source, target;
  // If true, both sides end in a verb or an adjective. The source then matches any conjugation
  // form, and the target is conjugated to that form.
  bool is_lemmatized;
  Hash source_hash, hash;
  // An upper bound on the rule's kAppliedCount in any context. A particle has hundreds of rules,
  // most of them applied once, and this bound prunes them without a lookup in Counts.
  float max_applied_count = INFINITY;
};

// The phrases from which proposals are built: rules extracted from pairs, synonym rules mined from
// unpaired text, and target phrases, which may replace a word with the same reading or kanji. It
// owns the text of its words.
class RuleTable {
 public:
  static constexpr int32_t kMaxSourceWords = 6, kMaxTargetWords = 16;

  RuleTable() = default;
  // Throws CORRUPT_MODEL.
  explicit RuleTable(text::SerializedVocabulary& serialized_vocabulary);
  RuleTable(RuleTable&&) = default;
  RuleTable& operator=(RuleTable&&) = default;

  void add_rule(const Rule& rule);
  void add_synonym_rule(const Rule& rule);
  // Lookups return target phrases in insertion order.
  void add_target_phrase(Words words);
  void serialize_into(text::SerializedVocabulary& serialized_vocabulary) const;
  void for_each_rule(auto visit) {
    for (auto& rules : rules_.value_lists) std::ranges::for_each(rules, visit);
  }

  std::span<const Rule> find_rules(Hash source_hash) const { return rules_.find(source_hash); }
  std::span<const Rule> find_synonym_rules(Hash source_hash) const {
    return synonym_rules_.find(source_hash);
  }
  // Returns the single-word target phrases that have the reading of `word`.
  std::span<const Words> find_homophones(const Word& word) const;
  // Returns the multi-word target phrases whose distinct kanji are exactly `kanji`, in that order.
  std::span<const Words> find_phrases_by_kanji(const std::u32string& kanji) const;

 private:
  template <class T>
  struct MultiMap {
    std::vector<T>& operator[](Hash key) {
      const size_t index = keys.insert(key);
      return index < value_lists.size() ? value_lists[index] : value_lists.emplace_back();
    }
    std::span<const T> find(Hash key) const {
      const auto index = keys.find(key);
      return index ? value_lists[*index] : std::span<const T>();
    }

    text::HashIndex keys;
    std::vector<std::vector<T>> value_lists;
  };

  // These return copies that point into this table. The last two append the serialized form of
  // their argument to `entry`.
  const Word& intern_word(std::string_view word_entry);
  std::vector<Word> intern_phrase(Words words, std::string& entry);
  Rule intern_rule(const Rule& rule, std::string& entry);

  // One entry per distinct word: its features, a tab and its surface. Its index is the word's id.
  std::deque<std::string> word_entries_;
  std::vector<Word> words_;
  std::unordered_map<std::string_view, size_t> word_ids_;
  // A serialized phrase is a list of word ids, each followed by a space. A serialized rule is its
  // source, then '~' if is_lemmatized and otherwise '=', then its target.
  std::vector<std::string> rule_entries_, synonym_entries_, target_phrase_entries_;
  std::deque<std::vector<Word>> target_phrases_;
  MultiMap<Rule> rules_, synonym_rules_;
  MultiMap<Words> phrases_by_reading_, phrases_by_kanji_;
};

}  // namespace buntai::edit_model
