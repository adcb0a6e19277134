#pragma once
#include <cstdint>
#include <span>

namespace buntai::text {

// The half-open index range [begin, end).
struct Range {
  int32_t begin = 0, end = 0;

  int32_t size() const { return end - begin; }
  bool empty() const { return begin == end; }
  template <class T>
  std::span<const T> slice(std::span<const T> items) const {
    return items.subspan(begin, size());
  }
};

}  // namespace buntai::text
