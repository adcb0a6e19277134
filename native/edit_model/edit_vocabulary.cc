#include "edit_model/edit_vocabulary.h"

#include <algorithm>

#include "core/token_ids.h"
#include "edit_model/actions.h"

namespace buntai::edit_model {
namespace {

constexpr int32_t kUnknownTag = 0;
constexpr int kMinWordCount = 4;
constexpr int kMinEditCount = 2;

text::EntryParts get_part_of_speech_entry(const Subword& subword) {
  return {subword.word->get_feature(Morpheme::kPartOfSpeech), ",",
          subword.word->get_feature(Morpheme::kPosSubcategory1), subword.is_stem ? ",語幹" : ""};
}

// Returns the conjugation type and form, such as "五段・ガ行,基本形".
text::EntryParts get_inflection_entry(const Subword& subword) {
  return {subword.word->get_feature(Morpheme::kConjugationType), ",",
          subword.word->get_feature(Morpheme::kConjugationForm)};
}

// A stem is removable per conjugation form, because replacing すごく implies nothing about すごい.
text::EntryParts get_removable_entry(const Subword& subword) {
  if (!subword.is_stem) return {subword.surface};
  const text::EntryParts inflection = get_inflection_entry(subword);
  return {subword.surface, "\t", inflection[0], inflection[1], inflection[2]};
}

Hash hash_token_edit(std::span<const Subword> deleted, std::span<const Subword> inserted) {
  Hash hash = deleted.size();
  for (const auto subwords : {deleted, inserted}) {
    for (const Subword& subword : subwords) hash = hash_combine(hash, hash_string(subword.surface));
  }
  return hash;
}

}  // namespace

EditVocabulary::EditVocabulary(text::SerializedVocabulary& serialized_vocabulary)
    : words_(core::kFirstWordId, serialized_vocabulary["words"]),
      tags_(kUnknownTag + 1, serialized_vocabulary["tags"]),
      removable_(0, serialized_vocabulary["removable"]),
      insertions_(kFirstInsertAction, serialized_vocabulary["insertions"]) {}

text::SerializedVocabulary EditVocabulary::serialize() const {
  return {{"words", words_.get_entries()},
          {"tags", tags_.get_entries()},
          {"removable", removable_.get_entries()},
          {"insertions", insertions_.get_entries()}};
}

void EditVocabulary::add_pair(Words source, Words target) {
  for (const auto& subword : japanese::split_into_subwords(source)) {
    tags_.add_entry(get_part_of_speech_entry(subword));
    tags_.add_entry(get_inflection_entry(subword));
    if (++word_counts_[hash_string(subword.surface)] == kMinWordCount)
      words_.add_entry(subword.surface);
  }
  auto add_edit = [&](int32_t, std::span<const Subword> deleted,
                      std::span<const Subword> inserted) {
    ++edit_counts_[hash_token_edit(deleted, inserted)];
    if (!is_learnable_edit(deleted, inserted)) return;
    for (const auto& subword : deleted) removable_.add_entry(get_removable_entry(subword));
    for (const auto& subword : inserted) insertions_.add_entry(subword.surface);
  };
  for (const auto& [deleted, inserted] : text::align_surfaces(source, target))
    for_each_subword_hunk(deleted.slice(source), inserted.slice(target), add_edit);
}

int32_t EditVocabulary::get_word_id(std::string_view surface) const {
  return words_.find_id(surface).value_or(core::kUnknownId);
}

int32_t EditVocabulary::get_part_of_speech_id(const Subword& subword) const {
  return words_.size() + tags_.find_id(get_part_of_speech_entry(subword)).value_or(kUnknownTag);
}

int32_t EditVocabulary::get_inflection_id(const Subword& subword) const {
  return words_.size() + tags_.find_id(get_inflection_entry(subword)).value_or(kUnknownTag);
}

bool EditVocabulary::is_removable(const Subword& subword) const {
  return removable_.find_id(get_removable_entry(subword)).has_value();
}

bool EditVocabulary::is_learnable_edit(std::span<const Subword> deleted,
                                       std::span<const Subword> inserted) const {
  const auto entry = edit_counts_.find(hash_token_edit(deleted, inserted));
  return (entry != edit_counts_.end() && entry->second >= kMinEditCount) ||
         is_functional_edit(deleted, inserted);
}

bool is_functional_edit(std::span<const Subword> deleted, std::span<const Subword> inserted) {
  auto is_functional = [](const Subword& subword) {
    return subword.word->is_function_word || (subword.word->is_inflectable && !subword.is_stem);
  };
  return std::ranges::all_of(deleted, is_functional) &&
         std::ranges::all_of(inserted, is_functional);
}

}  // namespace buntai::edit_model
