#include "japanese/conjugation.h"

#include <algorithm>
#include <array>

namespace buntai::japanese {
namespace {

constexpr size_t kKanaBytes = 3;

// Conjugation forms, by function. IPAdic's own forms are coarser for some conjugation types than
// for others, so they cannot be mapped between types directly.
enum Form {
  kDictionaryForm,   // 書く
  kNaiForm,          // 書か|ない
  kZuForm,           // 書か|ず
  kVoiceForm,        // 書か|れる, 書か|せる
  kMasuForm,         // 書き|ます
  kTaForm,           // 書い|た, and a verb before て
  kTeForm,           // 高く|て
  kConditionalForm,  // 書け|ば
  kImperativeForm,   // 書け
  kVolitionalForm,   // 書こ|う
  kBareStem,         // 高|すぎる
  kFormCount
};

struct Paradigm {
  // It applies to words whose IPAdic conjugation type and base form match these.
  std::string_view conjugation_type_prefix, base_ending;
  // The replacement of base_ending for each Form, or null if the form does not exist.
  std::array<const char*, kFormCount> endings;
  // Whether a following た or て is voiced to だ or で.
  bool has_voiced_suffix = false;
  // Whether it takes られる and させる instead of れる and せる.
  bool takes_rareru = false;
};

// `kana_row` has the kana of one consonant in vowel order. `euphonic_ending` (音便) precedes た and
// て.
constexpr Paradigm make_godan_paradigm(std::string_view conjugation_type_prefix,
                                       std::array<const char*, 5> kana_row,
                                       const char* euphonic_ending,
                                       bool has_voiced_suffix = false) {
  const auto [a, i, u, e, o] = kana_row;
  return {conjugation_type_prefix,
          u,
          {u, a, a, a, i, euphonic_ending, euphonic_ending, e, e, o},
          has_voiced_suffix};
}

// The first matching paradigm applies.
constexpr Paradigm kParadigms[] = {
    make_godan_paradigm("五段・カ行イ音便", {"か", "き", "く", "け", "こ"}, "い"),
    make_godan_paradigm("五段・カ行促音便", {"か", "き", "く", "け", "こ"}, "っ"),
    make_godan_paradigm("五段・ガ行", {"が", "ぎ", "ぐ", "げ", "ご"}, "い", true),
    make_godan_paradigm("五段・サ行", {"さ", "し", "す", "せ", "そ"}, "し"),
    make_godan_paradigm("五段・タ行", {"た", "ち", "つ", "て", "と"}, "っ"),
    make_godan_paradigm("五段・ナ行", {"な", "に", "ぬ", "ね", "の"}, "ん", true),
    make_godan_paradigm("五段・バ行", {"ば", "び", "ぶ", "べ", "ぼ"}, "ん", true),
    make_godan_paradigm("五段・マ行", {"ま", "み", "む", "め", "も"}, "ん", true),
    {"五段・ラ行特殊", "る", {"る", "ら", "ら", "ら", "い", "っ", "っ", "れ", "い"}},
    {"五段・ラ行", "ある", {"ある", nullptr, "あら", nullptr, "あり", "あっ", "あっ", "あれ"}},
    make_godan_paradigm("五段・ラ行", {"ら", "り", "る", "れ", "ろ"}, "っ"),
    make_godan_paradigm("五段・ワ行促音便", {"わ", "い", "う", "え", "お"}, "っ"),
    make_godan_paradigm("五段・ワ行ウ音便", {"わ", "い", "う", "え", "お"}, "う"),
    {"一段・クレル", "る", {"る", "", "", nullptr, "", "", "", "れ", "", "よ"}},
    {"一段", "る", {"る", "", "", "", "", "", "", "れ", "ろ", "よ"}, false, true},
    {"カ変・来ル", "る", {"る", "", "", "", "", "", "", "れ", "い", "よ"}, false, true},
    {"カ変",
     "くる",
     {"くる", "こ", "こ", "こ", "き", "き", "き", "くれ", "こい", "こよ"},
     false,
     true},
    {"サ変・スル", "する", {"する", "し", "せ", "さ", "し", "し", "し", "すれ", "しろ", "しよ"}},
    {"形容詞",
     "い",
     {"い", "く", nullptr, nullptr, nullptr, "かっ", "く", "けれ", nullptr, "かろ", ""}},
};

const Paradigm* find_paradigm(const Morpheme& word) {
  const auto conjugation_type = word.get_feature(Morpheme::kConjugationType),
             base_form = word.get_feature(Morpheme::kBaseForm);
  // いい has only its dictionary form.
  if (conjugation_type == "形容詞・イイ") return nullptr;
  for (const Paradigm& paradigm : kParadigms) {
    if (conjugation_type.starts_with(paradigm.conjugation_type_prefix) &&
        base_form.ends_with(paradigm.base_ending))
      return &paradigm;
  }
  return nullptr;
}

bool is_passive_or_causative(const Morpheme& suffix) {
  if (!suffix.features.starts_with("動詞,接尾")) return false;
  const auto base_form = suffix.get_feature(Morpheme::kBaseForm);
  return base_form == "れる" || base_form == "られる" || base_form == "せる" ||
         base_form == "させる";
}

// The first kana of a suffix such as た or て.
struct VoicingPair {
  std::string_view unvoiced, voiced;
};
constexpr VoicingPair kVoicingPairs[] = {{"た", "だ"}, {"て", "で"}, {"ち", "じ"}};

// Returns null unless the voicing of `suffix` depends on the preceding verb.
const VoicingPair* find_voicing_pair(const Morpheme& suffix) {
  if (!suffix.features.starts_with("助詞,接続助詞") &&
      !suffix.features.starts_with("助詞,並立助詞") &&
      !suffix.features.starts_with("助動詞,*,*,*,特殊・タ,") &&
      !suffix.features.starts_with("動詞,非自立"))
    return nullptr;
  constexpr std::string_view kBaseForms[] = {"た",   "だ",   "て",   "で",   "たり",   "だり",
                                             "てる", "でる", "ちゃ", "じゃ", "ちゃう", "じゃう"};
  if (std::ranges::count(kBaseForms, suffix.get_feature(Morpheme::kBaseForm)) == 0) return nullptr;
  for (const auto& pair : kVoicingPairs) {
    if (suffix.surface.starts_with(pair.unvoiced) || suffix.surface.starts_with(pair.voiced))
      return &pair;
  }
  return nullptr;
}

std::optional<Form> classify_form(const Morpheme& word, const Morpheme& next) {
  const auto ipadic_form = word.get_feature(Morpheme::kConjugationForm);
  if (ipadic_form == "基本形") return kDictionaryForm;
  if (ipadic_form == "仮定形") return kConditionalForm;
  if (ipadic_form == "ガル接続") return kBareStem;
  if (ipadic_form == "未然ウ接続") return kVolitionalForm;
  if (ipadic_form == "連用テ接続") return kTeForm;
  if (ipadic_form.starts_with("命令")) return kImperativeForm;
  if (ipadic_form.starts_with("連用")) return find_voicing_pair(next) ? kTaForm : kMasuForm;
  if (!ipadic_form.starts_with("未然")) return std::nullopt;
  if (is_passive_or_causative(next)) return kVoiceForm;
  return next.get_feature(Morpheme::kConjugationType) == "特殊・ヌ" ? kZuForm : kNaiForm;
}

}  // namespace

std::optional<std::string> conjugate_like(const Morpheme& word, const Morpheme& reference,
                                          const Morpheme& next) {
  if (word.get_feature(Morpheme::kPartOfSpeech) != reference.get_feature(Morpheme::kPartOfSpeech))
    return {};
  const auto base_form = word.get_feature(Morpheme::kBaseForm);
  const auto form = classify_form(reference, next);
  if (form == kDictionaryForm) return std::string(base_form);
  const Paradigm* paradigm = find_paradigm(word);
  if (!form || !paradigm || !paradigm->endings[*form]) return {};
  return std::string(base_form.substr(0, base_form.size() - paradigm->base_ending.size())) +
         paradigm->endings[*form];
}

bool is_potential_form(const Morpheme& verb, const Morpheme& base_verb) {
  const auto conditional_form = conjugate_like(base_verb, {"", "動詞,*,*,*,*,仮定形"}, {});
  return conditional_form && *conditional_form + "る" == verb.get_feature(Morpheme::kBaseForm);
}

std::optional<std::string> get_canonical_suffix(const Morpheme& suffix) {
  const auto surface = suffix.surface;
  if (const auto* pair = find_voicing_pair(suffix))
    return std::string(pair->unvoiced).append(surface.substr(kKanaBytes));
  if (!is_passive_or_causative(suffix)) return std::nullopt;
  const bool is_long_allomorph = surface.starts_with("ら") || surface.starts_with("さ");
  return std::string(surface.substr(is_long_allomorph ? kKanaBytes : 0));
}

std::string select_suffix_allomorph(const Morpheme& verb, const Morpheme& suffix) {
  const auto canonical = get_canonical_suffix(suffix);
  const Paradigm* paradigm = canonical ? find_paradigm(verb) : nullptr;
  if (!paradigm) return std::string(suffix.surface);
  if (const auto* pair = find_voicing_pair(suffix))
    return paradigm->has_voiced_suffix ? std::string(pair->voiced) + canonical->substr(kKanaBytes)
                                       : *canonical;
  if (!paradigm->takes_rareru) return *canonical;
  return (canonical->starts_with("れ") ? "ら" : "さ") + *canonical;
}

}  // namespace buntai::japanese
