#pragma once
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/alignment/edit_spans.h"
#include "text/parallel.h"

namespace buntai::text {

// The contents of vocabulary.json: lists of entries by table name.
using SerializedVocabulary = std::map<std::string, std::vector<std::string>>;

using Texts = std::span<const std::string>;

// The values of an encoded source and the ids of its encoded target.
using EncodedPair = std::pair<std::vector<int32_t>, std::vector<int32_t>>;

// These values are hashed into the keys of phrases.bin.
enum Style : uint64_t { kSourceStyle = 1, kTargetStyle };

// Encodes text as the input of one model family, and decodes that family's output into text. The
// const methods are thread-safe.
class Tokenizer {
 public:
  virtual ~Tokenizer() = default;

  // Both methods extend the vocabulary.
  virtual void add_training_pairs(Texts sources, Texts targets,
                                  const ParallelContext& parallel) = 0;
  virtual void add_unpaired_text(Style style, Texts texts, const ParallelContext& parallel) = 0;
  // Must be called after the last data is added, and before encoding or serializing. It does
  // nothing in a tokenizer that proposes no edits.
  virtual void fit_proposer(const ParallelContext&) {}

  virtual SerializedVocabulary serialize_vocabulary() const = 0;
  virtual int32_t get_source_vocabulary_size() const = 0;
  virtual int32_t get_target_vocabulary_size() const = 0;

  virtual int32_t get_source_column_count() const = 0;
  // Returns [tokens, source_column_count]. The last token is EOS.
  virtual std::vector<int32_t> encode_source(std::string_view source) const = 0;
  // Returns the source as above and the target as [tokens], ending in EOS. A tokenizer with
  // proposals omits them from a fraction `proposal_dropout` of pairs, selected by the pair's hash.
  virtual EncodedPair encode_pair(std::string_view source, std::string_view target,
                                  float proposal_dropout) const = 0;
  // `output` must not contain EOS.
  virtual EditedText decode_with_edits(std::string_view source,
                                       std::span<const int32_t> output) const = 0;
};

}  // namespace buntai::text
