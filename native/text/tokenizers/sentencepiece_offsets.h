#pragma once
#include <sentencepiece_processor.h>

#include <string>
#include <vector>

namespace buntai::text {

// Returns, for each piece of `text`, the byte offset in `text` at which it begins; then the offset
// at which the last piece ends, or 0 if there is no piece. `processor` must emit no control piece.
std::vector<size_t> get_piece_offsets(const sentencepiece::SentencePieceProcessor& processor,
                                      const std::string& text);

// Returns the bytes of normalized text that `piece` represents. A byte piece is named like <0xE3>.
std::string get_piece_bytes(const std::string& piece, bool is_byte);

}  // namespace buntai::text
