#include "text/tokenizers/sentencepiece_tokenizer.h"

#include <algorithm>

#include "core/error.h"
#include "core/token_ids.h"
#include "text/tokenizers/restoration.h"
#include "text/tokenizers/sentencepiece_offsets.h"
#include "text/unicode/characters.h"

namespace buntai::text {
namespace {

using Processor = sentencepiece::SentencePieceProcessor;

constexpr std::string_view kSpaceSymbol = "▁";

// Takes `model` by value to free it, because `processor` stores its own copy.
void load_model(Processor& processor, Bytes model) {
  const auto status = processor.LoadFromSerializedProto(model.data);
  if (!status.ok()) throw core::Error("CORRUPT_MODEL", std::string(status.message()));
}

std::string get_token_bytes(const Processor& processor, int32_t id) {
  return get_piece_bytes(processor.IdToPiece(id), processor.IsByte(id));
}

// Calls `visit(id, bytes)` for each piece. The `bytes` concatenate to the normalized text.
void for_each_piece(const Processor& processor, const std::string& text, auto visit) {
  // Both encodings are needed: the id of <unk> does not determine its text, and that text may equal
  // the name of a control piece.
  const auto ids = processor.EncodeAsIds(text);
  const auto pieces = processor.EncodeAsPieces(text);
  for (size_t index = 0; index < ids.size(); ++index) {
    visit(ids[index], get_piece_bytes(pieces.at(index), processor.IsByte(ids[index])));
  }
}

// Matches transformers' `clean_up_tokenization_spaces`.
void clean_up_spaces(std::string& text) {
  for (const std::string_view pattern :
       {" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're"}) {
    replace_all(text, pattern, pattern == " ' " ? "'" : pattern.substr(1));
  }
}

}  // namespace

SentencePieceTokenizer::SentencePieceTokenizer(SentencePieceOptions options)
    : options_(std::move(options)) {
  load_model(processor_, std::move(options_.model));
  load_model(offset_processor_, std::move(options_.offset_model));
  std::ranges::sort(options_.sentinel_ids);
  for (const char punctuation : {'?', '!', '(', ')'}) {
    if (normalize_text(to_full_width(punctuation)).text == std::string(1, punctuation))
      folded_punctuation_ += punctuation;
  }
  if (normalize_text("…").text == "...") folded_punctuation_ += '.';
}

std::vector<int32_t> SentencePieceTokenizer::encode_text(std::string_view text) const {
  // SentencePiece 0.1.96 defines its own string view, to which std::string_view does not convert.
  if (!options_.neologd) return processor_.EncodeAsIds({text.data(), text.size()});
  return processor_.EncodeAsIds(preprocess_text(text).text);
}

std::vector<int32_t> SentencePieceTokenizer::encode_source(std::string_view source) const {
  return encode_target(options_.prefix + std::string(source));
}

std::vector<int32_t> SentencePieceTokenizer::encode_target(std::string_view target) const {
  auto ids = encode_text(target);
  ids.push_back(core::kEosId);
  return ids;
}

std::string SentencePieceTokenizer::find_unknown_characters(std::string_view text) const {
  std::string characters;
  for_each_piece(processor_, preprocess_text(text).text, [&](int32_t id, const std::string& bytes) {
    if (id == core::kUnknownId) characters += bytes;
  });
  return characters;
}

std::string SentencePieceTokenizer::decode_raw(std::span<const int32_t> output) const {
  std::string text, pending_bytes;
  auto flush_bytes = [&] {
    if (is_valid_utf8(pending_bytes)) {
      text += pending_bytes;
    } else {
      for (size_t index = 0; index < pending_bytes.size(); ++index) text += "\uFFFD";
    }
    pending_bytes.clear();
  };
  for (const int32_t id : output) {
    if (!is_text_token(id) || std::ranges::binary_search(options_.sentinel_ids, id)) continue;
    if (!processor_.IsByte(id)) flush_bytes();
    (processor_.IsByte(id) ? pending_bytes : text) += get_token_bytes(processor_, id);
  }
  flush_bytes();
  replace_all(text, kSpaceSymbol, " ");
  if (options_.has_dummy_prefix && text.starts_with(' ')) text.erase(0, 1);
  if (options_.clean_up_spaces) clean_up_spaces(text);
  return text;
}

std::string SentencePieceTokenizer::decode_restored(std::string_view source,
                                                    std::span<const int32_t> output) const {
  const auto chars = decode_chars(output);
  return chars ? restore_source_characters(normalize_source(source), *chars, folded_punctuation_)
               : "";
}

EditedText SentencePieceTokenizer::decode_with_edits(std::string_view source,
                                                     std::span<const int32_t> output,
                                                     bool is_raw) const {
  std::vector<std::string> token_texts;
  for (const int32_t id : output) {
    token_texts.push_back(is_text_token(id) ? get_token_bytes(processor_, id) : "");
    replace_all(token_texts.back(), kSpaceSymbol, " ");
  }
  return extract_edits(source, is_raw ? decode_raw(output) : decode_restored(source, output),
                       token_texts);
}

bool SentencePieceTokenizer::is_text_token(int32_t id) const {
  return id > core::kUnknownId && id < processor_.GetPieceSize() && !processor_.IsControl(id) &&
         !processor_.IsUnused(id);
}

TextWithOffsets SentencePieceTokenizer::preprocess_text(std::string_view text) const {
  if (options_.neologd) return normalize_neologd(*options_.neologd, text);
  TextWithOffsets result{std::string(text), {}};
  for (size_t offset = 0; offset <= text.size(); ++offset) result.source_offsets.push_back(offset);
  return result;
}

TextWithOffsets SentencePieceTokenizer::normalize_text(std::string_view text) const {
  const auto preprocessed = preprocess_text(text);
  TextWithOffsets result;
  const auto piece_offsets = get_piece_offsets(offset_processor_, preprocessed.text);
  size_t piece_index = 0;
  for_each_piece(offset_processor_, preprocessed.text, [&](int32_t, const std::string& bytes) {
    result.text += bytes;
    result.source_offsets.resize(result.text.size(),
                                 preprocessed.source_offsets.at(piece_offsets.at(piece_index++)));
  });
  result.source_offsets.push_back(
      piece_index == 0 ? 0 : preprocessed.source_offsets.at(piece_offsets.back()));
  return result;
}

std::vector<bool> SentencePieceTokenizer::get_unknown_byte_mask(std::string_view text,
                                                                size_t byte_count) const {
  std::vector<bool> mask;
  for_each_piece(processor_, preprocess_text(text).text, [&](int32_t id, const std::string& bytes) {
    mask.insert(mask.end(), bytes.size(), id == core::kUnknownId);
  });
  if (mask.size() > byte_count) mask.erase(mask.begin(), mask.end() - byte_count);
  mask.resize(byte_count);
  return mask;
}

// SentencePiece attributes the characters that it removes to the preceding character. This moves
// them from the last span into a separate span, except after a space, so that a run of spaces is
// kept or deleted as a unit.
void SentencePieceTokenizer::split_removed_suffix(NormalizedText& normalized) const {
  auto& [surface, first_char, char_count] = normalized.spans.back();
  if (char_count == 0 || normalized.chars.back().text == " ") return;
  size_t end = surface.size();
  for (size_t begin; (begin = find_character_start(surface, end - 1)) > 0; end = begin) {
    const auto normalized_character = normalize_text(surface.substr(begin, end - begin)).text;
    if (!normalized_character.empty() && normalized_character != kSpaceSymbol) break;
  }
  if (end == surface.size()) return;
  const SourceSpan removed_span{surface.substr(end), first_char + char_count};
  surface = surface.substr(0, end);
  normalized.spans.push_back(removed_span);
}

NormalizedText SentencePieceTokenizer::normalize_source(std::string_view source) const {
  const auto normalized = normalize_text(source);
  const auto is_unknown_byte = get_unknown_byte_mask(source, normalized.text.size());
  NormalizedText result{source, {}, {}};
  size_t span_begin = 0, first_char = 0;
  auto close_span = [&](size_t span_end) {
    if (span_end <= span_begin) return;
    const size_t char_count = result.chars.size() - first_char;
    result.spans.push_back(
        {source.substr(span_begin, span_end - span_begin), first_char, char_count});
    split_removed_suffix(result);
    span_begin = span_end;
    first_char += char_count;
  };
  for_each_character(normalized.text, [&](std::string_view character) {
    const size_t offset = character.data() - normalized.text.data();
    if (offset > 0 && is_unknown_byte[offset] && is_unknown_byte[offset - 1]) {
      result.chars.back().text += character;
      return;
    }
    close_span(normalized.source_offsets[offset]);
    result.chars.push_back(
        {std::string(character == kSpaceSymbol ? " " : character), is_unknown_byte[offset]});
  });
  close_span(normalized.source_offsets.back());
  close_span(source.size());
  return result;
}

std::optional<std::vector<NormalizedChar>> SentencePieceTokenizer::decode_chars(
    std::span<const int32_t> output) const {
  std::vector<NormalizedChar> chars;
  std::string pending_bytes;
  auto flush_bytes = [&] {
    if (!is_valid_utf8(pending_bytes)) return false;
    for_each_character(pending_bytes, [&](std::string_view character) {
      chars.push_back({std::string(character == kSpaceSymbol ? " " : character)});
    });
    pending_bytes.clear();
    return true;
  };
  for (const int32_t id : output) {
    if (is_text_token(id)) {
      pending_bytes += get_token_bytes(processor_, id);
    } else if (id == core::kUnknownId && flush_bytes()) {
      chars.push_back({"", /*is_unknown=*/true});
    } else {
      return std::nullopt;
    }
  }
  if (!flush_bytes()) return std::nullopt;
  return chars;
}

}  // namespace buntai::text
