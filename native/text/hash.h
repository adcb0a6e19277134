#pragma once
#include <bit>
#include <cstdint>
#include <string_view>

namespace buntai::text {

// The hash of a string or of a sequence of hashes. The keys of phrases.bin are such hashes, so
// changing either function below invalidates saved models.
using Hash = uint64_t;

// FNV-1a. It is incremental: hash_string(b, hash_string(a)) equals the hash of a + b.
constexpr Hash hash_string(std::string_view text, Hash hash = 0xCBF29CE484222325) {
  for (const char byte : text) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001B3;
  return hash;
}

// The result depends on the order of the arguments.
constexpr Hash hash_combine(Hash seed, auto... values) {
  auto mix_value = [&](Hash value) {
    seed = (std::rotl(seed, 23) + value) * 0x9E3779B97F4A7C15;
    seed ^= seed >> 29;
  };
  (mix_value(values), ...);
  return seed;
}

}  // namespace buntai::text
