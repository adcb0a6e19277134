#pragma once
#include <sys/mman.h>

#include <cstdint>
#include <vector>

namespace buntai::edit_model {

// Returns `count` value-initialized items, backed by huge pages if the system supports them. With
// normal pages, page faults dominate filling a large table and TLB misses dominate random lookups.
template <class T>
std::vector<T> allocate_on_huge_pages(size_t count) {
  std::vector<T> items;
  items.reserve(count);
#ifdef MADV_HUGEPAGE
  constexpr uintptr_t kHugePageBytes = 1 << 21;
  const auto address = reinterpret_cast<uintptr_t>(items.data());
  const uintptr_t begin = (address + kHugePageBytes - 1) & -kHugePageBytes;
  const uintptr_t end = (address + count * sizeof(T)) & -kHugePageBytes;
  if (begin < end) madvise(reinterpret_cast<void*>(begin), end - begin, MADV_HUGEPAGE);
#endif
  items.resize(count);
  return items;
}

}  // namespace buntai::edit_model
