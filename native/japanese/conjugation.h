#pragma once
#include <optional>
#include <string>

#include "text/mecab/mecab.h"

// Conjugates a verb or an adjective to replace another, using IPAdic's conjugation types and forms.
namespace buntai::japanese {

using text::Morpheme;

// Returns `word` in the form that `reference` has before `next`: given 休む, し and た, it returns
// 休ん. Returns nullopt if the parts of speech differ, if `word` lacks that form, or if its
// conjugation type is not supported.
std::optional<std::string> conjugate_like(const Morpheme& word, const Morpheme& reference,
                                          const Morpheme& next);

// Whether `verb` is the potential form of `base_verb`, as 泳げる is of 泳ぐ.
bool is_potential_form(const Morpheme& verb, const Morpheme& base_verb);

// If the preceding verb selects among allomorphs of `suffix`, returns the canonical one: た for だ,
// れ for られ.
std::optional<std::string> get_canonical_suffix(const Morpheme& suffix);

// Returns the allomorph of `suffix` that follows `verb`: after 休む, た is だ.
std::string select_suffix_allomorph(const Morpheme& verb, const Morpheme& suffix);

}  // namespace buntai::japanese
