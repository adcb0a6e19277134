#pragma once

namespace buntai::core {

// The storage precision of weight matrices during decoding.
enum class Precision { kFp32, kBf16, kInt8 };

}  // namespace buntai::core
