#pragma once
#include <string_view>

#include "japanese/word.h"

namespace buntai::japanese {

// Removes the suffix of `sentence` that has no effect on its grammar: full stops, symbols, emoji,
// Latin letters, and short parentheticals such as (^^) or （笑）.
std::string_view strip_trailing_symbols(std::string_view sentence);

// Whether one sentence may end with `previous` and another start with `next`, as in 雨だ|帰る.
bool may_be_sentence_boundary(const Word& previous, const Word& next);

}  // namespace buntai::japanese
