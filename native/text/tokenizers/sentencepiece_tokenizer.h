#pragma once
#include <sentencepiece_processor.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/alignment/edit_spans.h"
#include "text/unicode/neologd.h"
#include "text/unicode/normalized_text.h"

namespace buntai::text {

// Binary data, which the binding converts to a Uint8Array instead of a string.
struct Bytes {
  std::string data;
};

// lib/native/text-addon.ts documents the members.
struct SentencePieceOptions {
  Bytes model;
  Bytes offset_model;
  std::string prefix;
  std::optional<NeologdTables> neologd;
  std::vector<int32_t> sentinel_ids;
  bool has_dummy_prefix = true;
  bool clean_up_spaces = false;
};

// T5's tokenizer: a SentencePiece model, with a decoder that restores the source's original
// characters.
class SentencePieceTokenizer {
 public:
  // Throws CORRUPT_MODEL.
  explicit SentencePieceTokenizer(SentencePieceOptions options);

  // Adds neither the task prefix nor EOS.
  std::vector<int32_t> encode_text(std::string_view text) const;
  // Adds the task prefix and EOS.
  std::vector<int32_t> encode_source(std::string_view source) const;
  // Adds EOS.
  std::vector<int32_t> encode_target(std::string_view target) const;
  // Returns the normalized characters of `text` that are encoded as <unk>.
  std::string find_unknown_characters(std::string_view text) const;

  // Matches transformers' `decode` with `skip_special_tokens`. `output` must not contain EOS.
  std::string decode_raw(std::span<const int32_t> output) const;
  // Restores the source's original characters. Returns "" if `output` is not valid text.
  std::string decode_restored(std::string_view source, std::span<const int32_t> output) const;
  // The text is that of decode_raw if `is_raw`, and otherwise that of decode_restored.
  EditedText decode_with_edits(std::string_view source, std::span<const int32_t> output,
                               bool is_raw) const;

 private:
  bool is_text_token(int32_t id) const;
  // Applies NEologd normalization if it is enabled.
  TextWithOffsets preprocess_text(std::string_view text) const;
  // Also applies SentencePiece's normalizer, without the dummy prefix. Spaces become ▁.
  TextWithOffsets normalize_text(std::string_view text) const;
  // Returns, for each of the last `byte_count` bytes of the normalized text, whether it is encoded
  // as <unk>.
  std::vector<bool> get_unknown_byte_mask(std::string_view text, size_t byte_count) const;
  void split_removed_suffix(NormalizedText& normalized) const;
  NormalizedText normalize_source(std::string_view source) const;
  // Returns nullopt if `output` contains invalid UTF-8 or a special token other than <unk>.
  std::optional<std::vector<NormalizedChar>> decode_chars(std::span<const int32_t> output) const;

  sentencepiece::SentencePieceProcessor processor_, offset_processor_;
  SentencePieceOptions options_;
  std::string folded_punctuation_;  // See WidthConverter.
};

}  // namespace buntai::text
