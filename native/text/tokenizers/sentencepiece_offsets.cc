// No offset API is common to all supported versions of SentencePiece, short of linking protobuf:
// `Normalize` starts at 0.2.0, and `EncodeAsSerializedProto` ends before 0.2.3.
#include "text/tokenizers/sentencepiece_offsets.h"

#include <cstdint>
#include <string_view>

#include "core/error.h"

namespace buntai::text {
namespace {

// Field numbers in sentencepiece.proto.
constexpr uint64_t kPiecesField = 2, kBeginField = 4, kEndField = 5;

uint64_t consume_varint(std::string_view& message) {
  uint64_t value = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<uint8_t>(message.at(0));
    message.remove_prefix(1);
    value |= static_cast<uint64_t>(byte & 0x7F) << shift;
    if (byte < 0x80) return value;
  }
}

// Calls `visit(field_number, value, payload)` for each field of a protobuf `message`. `Encode`
// sets only varint fields, whose `payload` is empty, and length-delimited ones.
void for_each_proto_field(std::string_view message, auto visit) {
  constexpr uint64_t kVarint = 0, kLengthDelimited = 2;
  while (!message.empty()) {
    const uint64_t tag = consume_varint(message), wire_type = tag & 7;
    core::require(wire_type == kVarint || wire_type == kLengthDelimited,
                  "a varint or length-delimited field in SentencePieceText");
    const uint64_t value = consume_varint(message);
    const auto payload = message.substr(0, wire_type == kLengthDelimited ? value : 0);
    message.remove_prefix(payload.size());
    visit(tag >> 3, value, payload);
  }
}

// `processor` has a deduced type so that the branch that its version lacks is not instantiated.
std::vector<size_t> compute_piece_offsets(const auto& processor, const std::string& text) {
  std::vector<size_t> offsets, source_offsets;
  std::string normalized;
  size_t end = 0;
  if constexpr (requires { processor.Normalize(text, &normalized, &source_offsets); }) {
    core::require(processor.Normalize(text, &normalized, &source_offsets).ok(),
                  "normalizable text");
    size_t byte_count = 0;
    for (const auto& piece : processor.EncodeAsPieces(text)) {
      offsets.push_back(source_offsets.at(byte_count));
      byte_count += get_piece_bytes(piece, processor.IsByte(processor.PieceToId(piece))).size();
      end = source_offsets.at(byte_count);
    }
  } else {
    auto read_offset = [&](uint64_t field_number, uint64_t value, std::string_view) {
      if (field_number == kBeginField) offsets.push_back(value);
      if (field_number == kEndField) end = value;
    };
    for_each_proto_field(processor.EncodeAsSerializedProto(text),
                         [&](uint64_t field_number, uint64_t, std::string_view payload) {
                           if (field_number == kPiecesField)
                             for_each_proto_field(payload, read_offset);
                         });
  }
  offsets.push_back(end);
  return offsets;
}

}  // namespace

std::vector<size_t> get_piece_offsets(const sentencepiece::SentencePieceProcessor& processor,
                                      const std::string& text) {
  return compute_piece_offsets(processor, text);
}

std::string get_piece_bytes(const std::string& piece, bool is_byte) {
  if (!is_byte) return piece;
  return std::string(1, static_cast<char>(std::stoi(piece.substr(1), nullptr, 16)));
}

}  // namespace buntai::text
