#include "core/caching_allocator.h"

#include <c10/core/CPUAllocator.h>
#include <c10/core/InferenceMode.h>
#include <c10/core/impl/alloc_cpu.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>
#include <unordered_map>

namespace buntai::core {
namespace {

constexpr size_t kMinBlockBytes = 1 << 17;
constexpr size_t kMinPageBytes = 1 << 12;
[[maybe_unused]] constexpr size_t kHugePageBytes = 1 << 21;

struct Block {
  void* data;
  size_t bytes;
  // The value of release_count_ when the block was last released, for LRU eviction.
  uint64_t free_time = 0;
};

class CachingAllocator : public c10::Allocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    void* data = bytes < kMinBlockBytes ? c10::alloc_cpu(bytes) : acquire_block(bytes);
    return {data, data, raw_deleter(), at::kCPU};
  }

  // oneDNN passes only the address to the deleter, with no context.
  c10::DeleterFnPtr raw_deleter() const override {
    return [](void* data) {
      const bool is_page_aligned = reinterpret_cast<uintptr_t>(data) % kMinPageBytes == 0;
      if (!is_page_aligned || !get_instance().release_block(data)) c10::free_cpu(data);
    };
  }

  void copy_data(void* destination, const void* source, size_t bytes) const override {
    default_copy_data(destination, source, bytes);
  }

  void empty_cache() {
    const std::lock_guard lock(mutex_);
    evict_down_to(0);
    peak_bytes_ = used_bytes_;
  }

  // Never destroyed, because a tensor may outlive any static object.
  static CachingAllocator& get_instance() {
    static auto* allocator = new CachingAllocator;
    return *allocator;
  }

 private:
  void* acquire_block(size_t requested_bytes) {
    // Eight size classes per power of two, so that batches of similar length reuse the same blocks.
    const size_t granularity = std::bit_floor(requested_bytes) / 8,
                 bytes = (requested_bytes + granularity - 1) / granularity * granularity;
    const std::lock_guard lock(mutex_);
    const auto candidate = free_blocks_.lower_bound(bytes);
    const bool can_reuse = candidate != free_blocks_.end() && candidate->first <= bytes + bytes / 4;
    const Block block = can_reuse ? pop_free_block(candidate) : map_block(bytes);
    peak_bytes_ = std::max(peak_bytes_, used_bytes_ += block.bytes);
    used_blocks_[block.data] = block.bytes;
    return block.data;
  }

  // Caps used plus cached bytes at 1.125 times the peak usage in inference, and at twice the peak
  // in training, where activations and gradients alternate and differ in size.
  Block map_block(size_t bytes) {
    const size_t new_used_bytes = used_bytes_ + bytes,
                 new_peak_bytes = std::max(peak_bytes_, new_used_bytes);
    evict_down_to(new_peak_bytes + new_peak_bytes / (c10::InferenceMode::is_enabled() ? 8 : 1) -
                  new_used_bytes);
    void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED) throw std::bad_alloc();
#if defined(MADV_HUGEPAGE)
    madvise(data, bytes, MADV_HUGEPAGE);
#endif
    return {data, bytes};
  }

  // Returns false if `data` did not come from acquire_block.
  bool release_block(void* data) {
    const std::lock_guard lock(mutex_);
    const auto entry = used_blocks_.extract(data);
    if (!entry) return false;
    const Block block{data, entry.mapped(), ++release_count_};
    used_bytes_ -= block.bytes;
    free_bytes_ += block.bytes;
    // Insert before blocks of equal size: the most recently released one is the most likely to be
    // in the CPU cache.
    free_blocks_.emplace_hint(free_blocks_.lower_bound(block.bytes), block.bytes, block);
    return true;
  }

  Block pop_free_block(std::multimap<size_t, Block>::iterator iterator) {
    free_bytes_ -= iterator->first;
    return free_blocks_.extract(iterator).mapped();
  }

  void evict_down_to(size_t max_free_bytes) {
    while (free_bytes_ > max_free_bytes) {
      auto get_free_time = [](const auto& entry) { return entry.second.free_time; };
      const Block oldest =
          pop_free_block(std::ranges::min_element(free_blocks_, {}, get_free_time));
      munmap(oldest.data, oldest.bytes);
    }
  }

  std::mutex mutex_;
  std::unordered_map<void*, size_t> used_blocks_;
  std::multimap<size_t, Block> free_blocks_;  // Keyed by size in bytes.
  size_t used_bytes_ = 0, free_bytes_ = 0, peak_bytes_ = 0;
  uint64_t release_count_ = 0;
};

}  // namespace

void install_caching_allocator() {
  static std::once_flag installed;
  std::call_once(installed, [] { c10::SetCPUAllocator(&CachingAllocator::get_instance()); });
}

void disable_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] size_t bytes) {
#if defined(MADV_NOHUGEPAGE)
  if (bytes >= kHugePageBytes) madvise(data, bytes, MADV_NOHUGEPAGE);
#endif
}

void empty_allocator_cache() { CachingAllocator::get_instance().empty_cache(); }

}  // namespace buntai::core
