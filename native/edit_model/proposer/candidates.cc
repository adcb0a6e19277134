#include "edit_model/proposer/candidates.h"

#include "edit_model/statistics/marked_phrases.h"
#include "japanese/conjugation.h"
#include "japanese/grammar_constraints.h"
#include "japanese/kanji.h"
#include "japanese/numerals.h"

namespace buntai::edit_model {
namespace {

// A rule is a candidate only if its applied count exceeds this fraction of its source's kept count,
// either overall or next to the current left or right lemma.
constexpr float kMinAppliedRatio = 0.05f;

class CandidateGenerator {
 public:
  CandidateGenerator(const RuleTable& rule_table, const Counts& counts, Words sentence,
                     int32_t word_index)
      : rule_table_(rule_table),
        counts_(counts),
        stats_(counts),
        sentence_(sentence),
        word_(sentence[word_index]),
        word_range_{word_index, word_index + 1} {}

  Candidates generate_candidates() {
    for_each_source_phrase(sentence_, word_range_.begin,
                           [&](Range range, Hash source_hash) { add_rules(range, source_hash); });
    if (word_.has_pos("名詞,数")) add_numerals();
    const auto source_marked_ranges =
        find_source_marked_ranges(stats_, sentence_, word_range_.begin);
    if (!source_marked_ranges.empty()) add_homophones();
    for (const Range range : source_marked_ranges) {
      for (const Rule& rule : rule_table_.find_synonym_rules(
               hash_phrase(range.slice(sentence_), /*lemmatize_last=*/true)))
        add_candidate({kSynonymEdit, range, rule.target}, rule.is_lemmatized);
      add_kanji_paraphrases(range);
    }
    candidates_.feature_vectors.push_back(
        extract_features(counts_, stats_, sentence_, {kTokenEdit, word_range_}));
    return std::move(candidates_);
  }

 private:
  void add_rules(Range range, Hash source_hash) {
    const auto rules = rule_table_.find_rules(source_hash);
    if (rules.empty()) return;
    const auto context_hashes = hash_contexts(sentence_, range);
    std::array<float, kContextTypeCount> thresholds;
    for (const ContextType context : {kAnyContext, kLeftLemma, kRightLemma})
      thresholds[context] = kMinAppliedRatio *
                            counts_[hash_combine(kKeptCount, source_hash, context_hashes[context])];
    for (const Rule& rule : rules) {
      const Hash applied_key = hash_combine(kAppliedCount, rule.hash);
      auto exceeds_threshold = [&](ContextType context) {
        return rule.max_applied_count > thresholds[context] &&
               counts_[hash_combine(applied_key, context_hashes[context])] > thresholds[context];
      };
      if (exceeds_threshold(kAnyContext) || exceeds_threshold(kLeftLemma) ||
          exceeds_threshold(kRightLemma))
        add_candidate({kRuleEdit, range, rule.target, &rule}, rule.is_lemmatized);
    }
  }

  // Proposes the numeral in digits, in each width to which a training pair converts a kanji
  // numeral.
  void add_numerals() {
    const auto digits = japanese::convert_numeral_to_digits(word_.surface);
    if (!digits) return;
    std::string full_width_digits;
    for (const char digit : *digits) full_width_digits += text::to_full_width(digit);
    for (const auto& surface : {*digits, full_width_digits}) {
      const Word numeral({surface, "名詞,数,*,*,*,*"});
      if (is_pattern_attested({&word_, 1}, {&numeral, 1}))
        add_candidate({kNumeralEdit, word_range_, {numeral}}, /*should_conjugate=*/false);
    }
  }

  void add_homophones() {
    const auto kanji = japanese::extract_kanji(word_.surface);
    // A two-kana verb has several senses, each with its own kanji (効く, 聞く). It is replaced only
    // if the trigram that ends in the homophone occurs in the target style.
    const bool is_ambiguous =
        word_.is_inflectable && kanji.empty() && word_.get_stem_length() < std::size("あ");
    for (const Words homophone : rule_table_.find_homophones(word_)) {
      const Word trigram[] = {get_word(word_range_.begin - 2), get_word(word_range_.begin - 1),
                              homophone[0]};
      if (is_ambiguous && stats_.get_count(kTargetStyle, trigram) == 0) continue;
      // In two spellings of the same word, the kanji of one are a subset of the kanji of the other.
      const auto kanji_union =
          japanese::extract_kanji(std::string(word_.surface).append(homophone[0].surface));
      const bool is_spelling_variant =
          kanji_union.size() ==
          std::max(kanji.size(), japanese::extract_kanji(homophone[0].surface).size());
      if (is_spelling_variant && can_substitute(homophone, {&word_, 1}) &&
          is_target_phrase(stats_, homophone))
        add_candidate({kHomophoneEdit, word_range_, {homophone[0]}}, word_.is_inflectable);
    }
  }

  // Proposes phrases with exactly the word's kanji: 顔色 → 顔の色. A single kanji underdetermines
  // the meaning, unless the word is a potential verb and the phrase starts with its base verb:
  // 泳げる → 泳ぐことができる.
  void add_kanji_paraphrases(Range range) {
    const Words original = range.slice(sentence_);
    const auto kanji = japanese::extract_kanji(word_.surface);
    if (kanji.empty()) return;
    for (const Words phrase : rule_table_.find_phrases_by_kanji(kanji)) {
      if (!can_substitute(phrase, original) || !is_target_phrase(stats_, phrase)) continue;
      if (kanji.size() > 1 ||
          (japanese::is_potential_form(word_, phrase[0]) && is_pattern_attested(original, phrase)))
        add_candidate({kKanjiParaphraseEdit, range, {phrase.begin(), phrase.end()}},
                      phrase.back().is_inflectable);
    }
  }

  // With `should_conjugate`, the last word of the replacement takes the form of the last replaced
  // word.
  void add_candidate(CandidateEdit edit, bool should_conjugate) {
    const Word &last_original = sentence_[edit.range.end - 1], &next = get_word(edit.range.end);
    std::optional<std::string> conjugated_surface;
    if (should_conjugate) {
      Word& last_word = edit.replacement.back();
      conjugated_surface = japanese::conjugate_like(last_word, last_original, next);
      if (!conjugated_surface) return;
      last_word.surface = *conjugated_surface;
      last_word.surface_hash = hash_string(*conjugated_surface);
      last_word.tag_hash = last_original.tag_hash;
    }
    if (!japanese::can_connect(sentence_, edit.range, edit.replacement)) return;
    Proposal proposal{edit.range.end, format_replacement(edit.replacement), {}, {}};
    proposal.has_auxiliary = std::ranges::any_of(edit.replacement, [](auto& word) {
      return word.has_pos("助動詞") || word.has_pos("動詞,非自立");
    });
    const auto subwords = japanese::split_into_subwords(edit.replacement);
    if (!subwords.empty()) {
      proposal.first_subword = subwords.front().surface;
      proposal.last_subword =
          subwords[subwords.size() - 1 - (subwords.size() > 1 && subwords.end()[-2].is_stem)]
              .surface;
      if (const auto suffix = japanese::select_suffix_allomorph(edit.replacement.back(), next);
          suffix != next.surface) {
        proposal.text += suffix;
        ++proposal.end_word;
      }
    }
    auto is_duplicate = [&](const Proposal& existing) {
      return existing.end_word == proposal.end_word && existing.text == proposal.text;
    };
    if (std::ranges::any_of(candidates_.proposals, is_duplicate) ||
        proposal.text ==
            japanese::join_surfaces(Range{word_range_.begin, proposal.end_word}.slice(sentence_)))
      return;
    candidates_.proposals.push_back(std::move(proposal));
    candidates_.feature_vectors.push_back(extract_features(counts_, stats_, sentence_, edit));
  }

  // Joins the surfaces. A leading suffix may have been extracted after a different verb, so its
  // allomorph is selected again.
  std::string format_replacement(Words replacement) const {
    if (replacement.empty()) return {};
    return japanese::select_suffix_allomorph(get_word(word_range_.begin - 1), replacement[0]) +
           japanese::join_surfaces(replacement.subspan(1));
  }

  bool is_pattern_attested(Words original, Words replacement) const {
    return counts_[hash_combine(kEditPatternCount, hash_edit_pattern(original, replacement))] > 0;
  }

  const Word& get_word(int32_t index) const {
    return japanese::get_word_or_boundary(sentence_, index);
  }

  const RuleTable& rule_table_;
  const Counts& counts_;
  NgramStats stats_;
  Words sentence_;
  const Word& word_;
  Range word_range_;
  Candidates candidates_;
};

}  // namespace

Candidates generate_candidates(const RuleTable& rule_table, const Counts& counts, Words sentence,
                               int32_t word_index) {
  return CandidateGenerator(rule_table, counts, sentence, word_index).generate_candidates();
}

}  // namespace buntai::edit_model
