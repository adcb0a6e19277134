#pragma once
#include <string>
#include <string_view>

#include "edit_model/statistics/counts.h"

namespace buntai::edit_model {

struct NormalizedSentence {
  std::string text;
  // The length in bytes of the prefix that `text` shares with the input. Edits must lie within it.
  int32_t editable_length;
};

// Normalizes a chat line such as 本を読む, 本を読む♪ or 本を読む（笑） to 本を読む。 if, according
// to `counts`, its last word usually precedes a full stop and rarely precedes its actual ending.
// Given such an unseen context, the model would predict an arbitrary ending such as 読みました.
NormalizedSentence normalize_ending(const text::Mecab& mecab, const Counts& counts,
                                    std::string_view sentence);

}  // namespace buntai::edit_model
