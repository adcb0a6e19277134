#pragma once
#include <map>
#include <string>
#include <vector>

namespace buntai::text {

// Runs SentencePiece's trainer with `flags` and returns the serialized model. Call it in a child
// process: it cannot be cancelled, may replace standard input, and aborts on some corpora.
std::string train_sentencepiece_model(const std::vector<std::string>& sentences,
                                      const std::map<std::string, std::string>& flags);

}  // namespace buntai::text
