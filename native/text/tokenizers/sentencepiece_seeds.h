#pragma once
#include <string>
#include <string_view>
#include <vector>

namespace buntai::text {

// A candidate piece for the unigram trainer.
struct SeedPiece {
  std::string_view text;  // Points into the sentences.
  size_t frequency = 0;
  size_t character_count = 0;
};

// Returns the substrings of `sentences`, of 2 to `max_characters` characters, that repeat and that
// no longer substring replaces in every occurrence: the internal nodes of the suffix tree. They are
// sorted by descending `frequency * character_count`.
std::vector<SeedPiece> find_seed_pieces(const std::vector<std::string>& sentences,
                                        size_t max_characters);

}  // namespace buntai::text
