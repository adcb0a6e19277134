#pragma once
#include <cstddef>

// A caching allocator for large CPU tensors. With malloc, a training step spends 20% of its time in
// page faults, and the heap grows to twice the memory in use.
namespace buntai::core {

// Sets LibTorch's CPU allocator. Idempotent.
void install_caching_allocator();

// For a sparsely written block: without huge pages, only the small pages that are written become
// resident.
void disable_huge_pages(void* data, size_t bytes);

// Returns all unused blocks to the operating system.
void empty_allocator_cache();

}  // namespace buntai::core
