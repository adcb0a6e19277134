#pragma once
#include <vector>

#include "core/sequences.h"

namespace buntai::decode {

// Outputs are ordered by source index, then by descending score.
struct DecodeResult {
  // Without the EOS token.
  core::Sequences outputs;
  // The index of each output's source. Every source has at least one output.
  std::vector<int32_t> source_indices;
  // See SearchOptions::length_penalty. The length includes the EOS token.
  std::vector<float> scores;
  // If SearchOptions::return_log_probabilities: one value per token of each output, including its
  // EOS token if it has one, concatenated.
  std::vector<float> log_probabilities;
  // Whether each output reached its maximum length without an EOS token.
  std::vector<bool> truncated;
};

}  // namespace buntai::decode
