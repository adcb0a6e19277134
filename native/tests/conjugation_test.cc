#include "japanese/conjugation.h"

#include <doctest/doctest.h>

#include <cstdlib>
#include <sstream>

// The expected forms follow the standard grammar. MeCab supplies only the features of the inputs.
namespace buntai::japanese {
namespace {

// The morphemes point into `text`.
std::vector<Morpheme> parse_text(std::string_view text) {
  const char* directory = std::getenv("BUNTAI_MECAB_DICTIONARY");
  static const text::Mecab mecab(directory && *directory ? directory : BUNTAI_IPADIC_DIR);
  return mecab.parse(text);
}

// Replaces the first word of `phrase` with the first word of `replacement`. Returns the conjugated
// word followed by the rest of `phrase`, or "-" if the form does not exist.
std::string replace_first_word(std::string_view phrase, std::string_view replacement) {
  const auto morphemes = parse_text(phrase);
  const Morpheme word = parse_text(replacement).at(0), &next = morphemes.at(1);
  const auto conjugated = conjugate_like(word, morphemes[0], next);
  if (!conjugated) return "-";
  return *conjugated + select_suffix_allomorph(word, next) +
         std::string(phrase.substr(morphemes[0].surface.size() + next.surface.size()));
}

// Each paradigm lists the same forms, separated by spaces, from the dictionary form on. Checks
// that the word of every paradigm can replace the word of every reference paradigm in every form.
void check_paradigms(std::initializer_list<const char*> references,
                     std::initializer_list<const char*> paradigms) {
  for (const char* reference : references) {
    for (const std::string expected : paradigms) {
      const std::string dictionary_form = expected.substr(0, expected.find(' '));
      std::istringstream phrases(reference);
      std::string actual;
      for (std::string phrase; phrases >> phrase;)
        actual += (actual.empty() ? "" : " ") + replace_first_word(phrase, dictionary_form);
      CAPTURE(std::string(reference));
      CHECK(actual == expected);
    }
  }
}

constexpr char kKaku[] =
    "書く。 書かない 書かず 書かれる 書かせる 書きます 書いた 書いて 書いたり 書けば 書こう";
constexpr char kYomu[] =
    "読む。 読まない 読まず 読まれる 読ませる 読みます 読んだ 読んで 読んだり 読めば 読もう";
constexpr char kTaberu[] =
    "食べる。 食べない 食べず 食べられる 食べさせる 食べます 食べた 食べて 食べたり 食べれば "
    "食べよう";

TEST_SUITE_BEGIN("conjugation");

TEST_CASE("五段 verbs take the form of the verb that they replace") {
  check_paradigms(
      {kKaku, kYomu, kTaberu},
      {
          kKaku,
          kYomu,
          "行く。 行かない 行かず 行かれる 行かせる 行きます 行った 行って 行ったり 行けば 行こう",
          "泳ぐ。 泳がない 泳がず 泳がれる 泳がせる 泳ぎます 泳いだ 泳いで 泳いだり 泳げば 泳ごう",
          "話す。 話さない 話さず 話される 話させる 話します 話した 話して 話したり 話せば 話そう",
          "待つ。 待たない 待たず 待たれる 待たせる 待ちます 待った 待って 待ったり 待てば 待とう",
          "死ぬ。 死なない 死なず 死なれる 死なせる 死にます 死んだ 死んで 死んだり 死ねば 死のう",
          "遊ぶ。 遊ばない 遊ばず 遊ばれる 遊ばせる 遊びます 遊んだ 遊んで 遊んだり 遊べば 遊ぼう",
          "走る。 走らない 走らず 走られる 走らせる 走ります 走った 走って 走ったり 走れば 走ろう",
          "買う。 買わない 買わず 買われる 買わせる 買います 買った 買って 買ったり 買えば 買おう",
      });
}

TEST_CASE("一段 verbs, する and くる take the form of the verb that they replace") {
  check_paradigms({kKaku, kYomu, kTaberu},
                  {
                      kTaberu,
                      "見る。 見ない 見ず 見られる 見させる 見ます 見た 見て 見たり 見れば 見よう",
                      "する。 しない せず される させる します した して したり すれば しよう",
                      "来る。 来ない 来ず 来られる 来させる 来ます 来た 来て 来たり 来れば 来よう",
                      "くる。 こない こず こられる こさせる きます きた きて きたり くれば こよう",
                  });
}

TEST_CASE("imperatives, including the irregular ones") {
  check_paradigms({"食べる。 食べろ。"},
                  {"書く。 書け。", "見る。 見ろ。", "する。 しろ。", "来る。 来い。",
                   "くる。 こい。", "いらっしゃる。 いらっしゃい。"});
}

// IPAdic also lists 問う and くれる under regular types, which MeCab prefers without context.
TEST_CASE("the conjugation type selects the paradigm, not the base form") {
  const auto past = parse_text("書いた"), imperative = parse_text("食べろ。");
  const Morpheme tou{"問う", "動詞,自立,*,*,五段・ワ行ウ音便,基本形,問う"};
  const Morpheme kureru{"くれる", "動詞,自立,*,*,一段・クレル,基本形,くれる"};
  CHECK(conjugate_like(tou, past.at(0), past.at(1)).value_or("-") == "問う");
  CHECK(conjugate_like(kureru, imperative.at(0), imperative.at(1)).value_or("-") == "くれ");
}

TEST_CASE("honorific verbs end in い before ます") {
  check_paradigms({"書く。 書かない 書きます 書いた 書けば"},
                  {"いらっしゃる。 いらっしゃらない いらっしゃいます いらっしゃった いらっしゃれば",
                   "なさる。 なさらない なさいます なさった なされば"});
}

TEST_CASE("adjectives take the form of the adjective that they replace") {
  constexpr char kTakai[] = "高い。 高くない 高かった 高くて 高ければ 高かろう 高すぎる";
  check_paradigms(
      {kTakai},
      {kTakai, "美しい。 美しくない 美しかった 美しくて 美しければ 美しかろう 美しすぎる"});
}

TEST_CASE("a form that does not exist is not generated") {
  CHECK(replace_first_word("書きます", "ある。") == "あります");
  CHECK(replace_first_word("書かない", "ある。") == "-");
  CHECK(replace_first_word("高い。", "いい。") == "いい。");
  CHECK(replace_first_word("高かった", "いい。") == "-");
  CHECK(replace_first_word("書いた", "高い。") == "-");
  CHECK(replace_first_word("高い。", "書く。") == "-");
}

TEST_CASE("potential forms are recognized") {
  auto is_potential = [](std::string_view verb, std::string_view base_verb) {
    return is_potential_form(parse_text(verb).at(0), parse_text(base_verb).at(0));
  };
  CHECK(is_potential("泳げる。", "泳ぐ。"));
  CHECK(is_potential("読めない", "読んだ"));
  CHECK_FALSE(is_potential("泳ぐ。", "泳げる。"));
  CHECK_FALSE(is_potential("泳ぐ。", "泳ぐ。"));
  CHECK_FALSE(is_potential("読める。", "泳ぐ。"));
}

TEST_CASE("only suffixes that depend on the verb have a canonical allomorph") {
  auto canonicalize_second_word = [](std::string_view phrase) {
    return get_canonical_suffix(parse_text(phrase).at(1)).value_or("-");
  };
  CHECK(canonicalize_second_word("読んだ") == "た");
  CHECK(canonicalize_second_word("読んでいる") == "て");
  CHECK(canonicalize_second_word("読んじゃった") == "ちゃっ");
  CHECK(canonicalize_second_word("食べられた") == "れ");
  CHECK(canonicalize_second_word("食べさせる") == "せる");
  // The copula だ and the case particle で are homographs of these suffixes.
  CHECK(canonicalize_second_word("学生だ") == "-");
  CHECK(canonicalize_second_word("学校で読む") == "-");
}

TEST_SUITE_END();

}  // namespace
}  // namespace buntai::japanese
