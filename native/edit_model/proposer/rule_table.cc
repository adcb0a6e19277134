#include "edit_model/proposer/rule_table.h"

#include <charconv>

#include "core/error.h"
#include "japanese/kanji.h"

namespace buntai::edit_model {
namespace {

// The names of the tables in vocabulary.json.
constexpr char kWordTableName[] = "forms", kRuleTableName[] = "rules",
               kSynonymTableName[] = "substitutes", kTargetPhraseTableName[] = "expressions";

// Limits the phrases per kanji sequence, because each occurrence of the sequence scans all of them.
constexpr size_t kMaxPhrasesPerKanji = 16;
// A word id can refer to a word of any length, so a short entry could expand to a huge phrase. This
// limit exceeds the longest side of a training pair, including the features of its words.
constexpr size_t kMaxPhraseBytes = 1 << 18;

// The hash is equal for all forms and spellings of a word, and 0 if it is not in the dictionary.
Hash hash_reading(const Word& word) {
  auto reading = word.get_feature(Morpheme::kReading);
  if (reading.empty()) return 0;
  // An inflectional ending is kana, so it has the same length in the surface and in the reading.
  if (word.is_inflectable)
    reading.remove_suffix(std::min(reading.size(), word.surface.size() - word.get_stem_length()));
  return hash_combine(hash_string(reading),
                      hash_string(word.get_feature(Morpheme::kConjugationType)));
}

Hash hash_kanji(const std::u32string& kanji) {
  Hash hash = 0;
  for (const char32_t character : kanji) hash = hash_combine(hash, character);
  return hash;
}

[[noreturn]] void throw_corrupt_entry(const std::string& table_name, const std::string& problem) {
  throw core::Error("CORRUPT_MODEL", "vocabulary.json is corrupt: an entry of \"" + table_name +
                                         "\" " + problem + ".");
}

// Parses a serialized phrase at the start of `entry`, and removes it from `entry`.
std::vector<Word> consume_phrase(std::string_view& entry, const std::vector<Word>& words_by_id,
                                 const char* table_name) {
  std::vector<Word> phrase;
  size_t byte_count = 0;
  for (size_t id = 0; !entry.empty() && text::is_ascii_digit(entry[0]);) {
    const auto [end, error] = std::from_chars(entry.data(), entry.data() + entry.size(), id);
    entry.remove_prefix(end - entry.data());
    if (error != std::errc() || id >= words_by_id.size() || !entry.starts_with(' '))
      throw_corrupt_entry(table_name, "has a word id that is malformed or not below " +
                                          std::to_string(words_by_id.size()));
    byte_count += words_by_id[id].surface.size() + words_by_id[id].features.size();
    if (byte_count > kMaxPhraseBytes)
      throw_corrupt_entry(table_name,
                          "expands to more than " + std::to_string(kMaxPhraseBytes) + " bytes");
    entry.remove_prefix(1);
    phrase.push_back(words_by_id[id]);
  }
  return phrase;
}

Rule parse_rule(std::string_view entry, const std::vector<Word>& words_by_id,
                const char* table_name) {
  const auto source = consume_phrase(entry, words_by_id, table_name);
  const bool is_lemmatized = entry.starts_with('~');
  if (source.empty() || (!is_lemmatized && !entry.starts_with('=')))
    throw_corrupt_entry(table_name, "does not start with word ids followed by '=' or '~'");
  entry.remove_prefix(1);
  const auto target = consume_phrase(entry, words_by_id, table_name);
  if (is_lemmatized && target.empty()) throw_corrupt_entry(table_name, "has no word id after '~'");
  return {source, target, is_lemmatized};
}

}  // namespace

RuleTable::RuleTable(text::SerializedVocabulary& serialized_vocabulary) {
  for (const auto& entry : serialized_vocabulary[kWordTableName]) {
    if (entry.find('\t') >= entry.size() - 1 || entry.empty())
      throw_corrupt_entry(kWordTableName, "has no tab followed by a surface");
    intern_word(entry);
  }
  for (const auto& entry : serialized_vocabulary[kRuleTableName])
    add_rule(parse_rule(entry, words_, kRuleTableName));
  for (const auto& entry : serialized_vocabulary[kSynonymTableName])
    add_synonym_rule(parse_rule(entry, words_, kSynonymTableName));
  for (std::string_view entry : serialized_vocabulary[kTargetPhraseTableName]) {
    const auto phrase = consume_phrase(entry, words_, kTargetPhraseTableName);
    if (phrase.empty()) throw_corrupt_entry(kTargetPhraseTableName, "has no word id");
    add_target_phrase(phrase);
  }
}

const Word& RuleTable::intern_word(std::string_view word_entry) {
  if (const auto existing = word_ids_.find(word_entry); existing != word_ids_.end())
    return words_[existing->second];
  word_entry = word_entries_.emplace_back(word_entry);
  word_ids_[word_entry] = words_.size();
  const size_t tab_offset = word_entry.find('\t');
  return words_.emplace_back(
      Morpheme{word_entry.substr(tab_offset + 1), word_entry.substr(0, tab_offset)});
}

std::vector<Word> RuleTable::intern_phrase(Words words, std::string& entry) {
  std::vector<Word> phrase;
  for (const Word& word : words) {
    const Word& interned =
        intern_word(std::string(word.features).append("\t").append(word.surface));
    entry += std::to_string(&interned - words_.data()) + " ";
    phrase.push_back(interned);
  }
  return phrase;
}

Rule RuleTable::intern_rule(const Rule& rule, std::string& entry) {
  const auto source = intern_phrase(rule.source, entry);
  entry += rule.is_lemmatized ? '~' : '=';
  return {source, intern_phrase(rule.target, entry), rule.is_lemmatized};
}

void RuleTable::add_rule(const Rule& rule) {
  rules_[rule.source_hash].push_back(intern_rule(rule, rule_entries_.emplace_back()));
}

void RuleTable::add_synonym_rule(const Rule& rule) {
  synonym_rules_[rule.source_hash].push_back(intern_rule(rule, synonym_entries_.emplace_back()));
}

void RuleTable::add_target_phrase(Words words) {
  const Words phrase =
      target_phrases_.emplace_back(intern_phrase(words, target_phrase_entries_.emplace_back()));
  if (const Hash reading_hash = phrase.size() == 1 ? hash_reading(phrase[0]) : 0)
    phrases_by_reading_[reading_hash].push_back(phrase);
  if (phrase.size() == 1) return;
  auto& phrases =
      phrases_by_kanji_[hash_kanji(japanese::extract_kanji(japanese::join_surfaces(phrase)))];
  if (phrases.size() < kMaxPhrasesPerKanji) phrases.push_back(phrase);
}

std::span<const Words> RuleTable::find_phrases_by_kanji(const std::u32string& kanji) const {
  return phrases_by_kanji_.find(hash_kanji(kanji));
}

std::span<const Words> RuleTable::find_homophones(const Word& word) const {
  return phrases_by_reading_.find(hash_reading(word));
}

void RuleTable::serialize_into(text::SerializedVocabulary& serialized_vocabulary) const {
  serialized_vocabulary[kWordTableName] = {word_entries_.begin(), word_entries_.end()};
  serialized_vocabulary[kRuleTableName] = rule_entries_;
  serialized_vocabulary[kSynonymTableName] = synonym_entries_;
  serialized_vocabulary[kTargetPhraseTableName] = target_phrase_entries_;
}

}  // namespace buntai::edit_model
