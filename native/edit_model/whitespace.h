#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "edit_model/statistics/counts.h"
#include "text/alignment/edit_spans.h"

namespace buntai::edit_model {

// A sentence without the whitespace that the edit model has no training data for. As a word, such
// whitespace would displace the context of each edit near it, as in 傘を<tab>買う。.
struct CompactSentence {
  std::string text;
  // The byte ranges of the source that `text` omits, in order.
  std::vector<Range> removed_ranges;
};

// Whitespace is kept if it may separate two sentences (雨だ 帰る), if the words on either side
// would merge, or if `counts` show that the style edits it or that it often precedes the next
// word's tag.
CompactSentence remove_whitespace(const text::Mecab& mecab, const Counts& counts,
                                  std::string_view source);

// Converts a rewrite of `compact.text` into a rewrite of `source` that keeps all removed
// whitespace.
text::EditedText restore_whitespace(const text::Mecab& mecab, std::string_view source,
                                    const CompactSentence& compact, text::EditedText rewrite);

}  // namespace buntai::edit_model
