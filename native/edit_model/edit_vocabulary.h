#pragma once
#include <unordered_map>

#include "edit_model/common_types.h"
#include "text/tokenizers/tokenizer.h"
#include "text/tokenizers/vocabulary.h"

namespace buntai::edit_model {

// The vocabularies of the edit network. Source ids cover subwords, then tags, then the buckets of
// the edit logit. Target ids are the actions of actions.h, including one per insertable subword.
class EditVocabulary {
 public:
  // The proposer's edit logit has this many buckets for words with proposals, and as many for words
  // without.
  static constexpr int32_t kLogitBucketCount = 8;

  explicit EditVocabulary(text::SerializedVocabulary& serialized_vocabulary);

  void add_pair(Words source, Words target);
  text::SerializedVocabulary serialize() const;

  int32_t get_source_size() const { return words_.size() + tags_.size() + 2 * kLogitBucketCount; }
  int32_t get_target_size() const { return insertions_.size(); }

  // These return source ids.
  int32_t get_word_id(std::string_view surface) const;
  int32_t get_part_of_speech_id(const Subword& subword) const;
  int32_t get_inflection_id(const Subword& subword) const;
  int32_t get_logit_bucket_id(int32_t bucket, bool has_proposals) const {
    return words_.size() + tags_.size() + bucket + (has_proposals ? kLogitBucketCount : 0);
  }

  // Maps insertable subwords to their action ids.
  const text::Vocabulary& get_insertions() const { return insertions_; }
  // Only subwords that a learnable edit deletes in some training pair are removable.
  bool is_removable(const Subword& subword) const;
  // Whether a token-level edit is functional or occurs repeatedly in the training pairs. From a
  // single example, the network cannot learn a content word's replacement and would insert a wrong
  // word.
  bool is_learnable_edit(std::span<const Subword> deleted, std::span<const Subword> inserted) const;

 private:
  // Rare subwords are excluded, which provides training examples of unknown words.
  text::Vocabulary words_;
  text::Vocabulary tags_;  // Parts of speech and inflections.
  text::Vocabulary removable_;
  text::Vocabulary insertions_;
  std::unordered_map<Hash, int> word_counts_;
  std::unordered_map<Hash, int> edit_counts_;
};

// Whether an edit involves only function words and inflectional endings.
bool is_functional_edit(std::span<const Subword> deleted, std::span<const Subword> inserted);

// Aligns two short phrases by subword. Calls `visit(kept_count, deleted, inserted)` for each hunk
// and then for an empty hunk at the end, where `kept_count` subwords precede the hunk unchanged.
void for_each_subword_hunk(Words source_phrase, Words target_phrase, auto visit) {
  const auto source = japanese::split_into_subwords(source_phrase);
  const auto target = japanese::split_into_subwords(target_phrase);
  auto hunks = text::align_surfaces(source, target);
  const auto source_length = static_cast<int32_t>(source.size());
  hunks.push_back({{source_length, source_length}, {}});
  int32_t previous_end = 0;
  for (const Hunk& hunk : hunks) {
    visit(hunk.deleted.begin - previous_end, hunk.deleted.slice<Subword>(source),
          hunk.inserted.slice<Subword>(target));
    previous_end = hunk.deleted.end;
  }
}

}  // namespace buntai::edit_model
