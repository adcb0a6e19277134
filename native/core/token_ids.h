#pragma once
#include <cstdint>

// Ids shared by the tokenizers and the models. Saved models depend on their values.
namespace buntai::core {

inline constexpr int32_t kBosId = 0;
inline constexpr int32_t kEosId = 1;
inline constexpr int32_t kUnknownId = 2;
inline constexpr int32_t kFirstWordId = 3;

}  // namespace buntai::core
