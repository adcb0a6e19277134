#pragma once
#include <cstdint>
#include <span>
#include <vector>

namespace buntai::core {

// Variable-length token sequences, concatenated without padding.
struct Sequences {
  // Integers per token: 1 for a plain id, more if tokens have features.
  int32_t column_count = 1;
  // [tokens, column_count]
  std::vector<int32_t> values = {};
  // [sequences + 1]: sequence i is the token range [offsets[i], offsets[i + 1]).
  std::vector<int32_t> offsets = {0};

  int32_t size() const { return static_cast<int32_t>(offsets.size()) - 1; }
  int32_t get_token_count() const { return offsets.back(); }
  int32_t get_length(int32_t index) const { return offsets[index + 1] - offsets[index]; }

  std::span<const int32_t> operator[](int32_t index) const {
    return std::span(values).subspan(offsets[index] * column_count,
                                     get_length(index) * column_count);
  }

  Sequences slice(int32_t begin, int32_t count) const {
    Sequences result{column_count};
    for (int32_t index = begin; index < begin + count; ++index) result.push_back((*this)[index]);
    return result;
  }

  void push_back(std::span<const int32_t> sequence) {
    values.insert(values.end(), sequence.begin(), sequence.end());
    offsets.push_back(static_cast<int32_t>(values.size() / column_count));
  }
};

// Every source and every target ends with kEosId.
struct EncodedPairs {
  Sequences sources;
  Sequences targets;

  EncodedPairs slice(int32_t begin, int32_t count) const {
    return {sources.slice(begin, count), targets.slice(begin, count)};
  }

  void push_back(const std::pair<std::vector<int32_t>, std::vector<int32_t>>& pair) {
    sources.push_back(pair.first);
    targets.push_back(pair.second);
  }
};

}  // namespace buntai::core
