#pragma once
#include "japanese/subwords.h"
#include "japanese/word.h"
#include "text/alignment/alignment.h"
#include "text/hash.h"
#include "text/range.h"

// The types and hash functions that edit_model uses without qualification.
namespace buntai::edit_model {

using japanese::hash_phrase;
using japanese::Subword;
using japanese::Word;
using japanese::Words;
using text::Hash;
using text::hash_combine;
using text::hash_string;
using text::Hunk;
using text::Morpheme;
using text::Range;

}  // namespace buntai::edit_model
