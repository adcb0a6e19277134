#pragma once
#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "core/error.h"
#include "edit_model/common_types.h"
#include "edit_model/statistics/huge_pages.h"

namespace buntai::edit_model {

// A table of counts by hash, saved as phrases.bin. Rewriting looks up hundreds of keys per
// sentence, so it is a flat array with linear probing. Most lookups miss, which a Bloom filter with
// one hash function detects from the CPU cache.
class Counts {
 public:
  Counts() = default;
  // Parses the result of serialize(). Arbitrary `bytes` are safe, and yield at most one count per
  // 12 bytes. Throws CORRUPT_MODEL if a probe length exceeds kMaxProbes, which uniform hashes never
  // cause and which would make loading take quadratic time.
  explicit Counts(std::string_view bytes) {
    const size_t entry_count = bytes.size() / sizeof(Slot);
    reserve(entry_count);
    for (size_t entry_index = 0; entry_index < entry_count; ++entry_index) {
      if (entry_index + kPrefetchDistance < entry_count)
        __builtin_prefetch(
            &slots_[get_home_index(read_slot(bytes, entry_index + kPrefetchDistance).key)]);
      const Slot slot = read_slot(bytes, entry_index);
      const size_t slot_index = find_slot(slot.key | 1);
      if (((slot_index - get_home_index(slot.key)) & index_mask_) > kMaxProbes) {
        throw core::Error("CORRUPT_MODEL",
                          "phrases.bin is corrupt: the hash table probe length at entry " +
                              std::to_string(entry_index) + " exceeds " +
                              std::to_string(kMaxProbes) + ".");
      }
      if (slot.count > 0 && slots_[slot_index].key == 0) add(slot.key, slot.count);
    }
  }

  // Returns a view whose lookups yield the count in `base` minus the count added to the view.
  // `base` is not modified and must outlive it. It reserves space for `key_count` keys.
  static Counts make_difference_view(const Counts& base, size_t key_count) {
    Counts view;
    view.base_ = &base;
    view.reserve(key_count);
    return view;
  }

  float operator[](Hash key) const {
    if (base_ == nullptr) return static_cast<float>(get_stored_count(key));
    const int32_t base_count = base_->get_stored_count(key);
    return static_cast<float>(base_count == 0 ? 0 : base_count - get_stored_count(key));
  }

  void add(Hash key, int32_t amount) {
    reserve(key_count_ + 1);
    Slot& slot = slots_[find_slot(key | 1)];
    key_count_ += slot.key == 0;
    slot = {key | 1, slot.count + amount};
    filter_[get_filter_index(key)] = true;
  }

  // Returns the entries in ascending key order: an 8-byte key and a 4-byte count each,
  // little-endian.
  std::string serialize() const {
    std::vector<Slot> entries;
    std::ranges::copy_if(slots_, std::back_inserter(entries),
                         [](Slot slot) { return slot.count > 0; });
    std::ranges::sort(entries, {}, [](Slot slot) { return Hash{slot.key}; });
    return {reinterpret_cast<const char*>(entries.data()), entries.size() * sizeof(Slot)};
  }

 private:
  // Stored keys have their lowest bit set, so that 0 marks an empty slot.
  struct [[gnu::packed]] Slot {
    Hash key = 0;
    int32_t count = 0;
  };

  static constexpr size_t kFilterBitsPerSlot = 8, kPrefetchDistance = 15, kMaxProbes = 1024;

  static Slot read_slot(std::string_view bytes, size_t index) {
    Slot slot;
    std::memcpy(&slot, bytes.data() + index * sizeof(Slot), sizeof(Slot));
    return slot;
  }

  size_t get_home_index(Hash key) const { return (key >> 1) & index_mask_; }
  size_t get_filter_index(Hash key) const {
    return (key >> 1) & ((index_mask_ + 1) * kFilterBitsPerSlot - 1);
  }

  int32_t get_stored_count(Hash key) const {
    return filter_[get_filter_index(key)] ? slots_[find_slot(key | 1)].count : 0;
  }

  size_t find_slot(Hash key) const {
    for (size_t index = get_home_index(key);; index = (index + 1) & index_mask_) {
      if (slots_[index].key == key || slots_[index].key == 0) return index;
    }
  }

  void reserve(size_t key_count) {
    if (2 * key_count <= index_mask_ + 1) return;
    auto old_slots = allocate_on_huge_pages<Slot>(std::bit_ceil(2 * key_count));
    slots_.swap(old_slots);
    index_mask_ = slots_.size() - 1;
    filter_.assign(slots_.size() * kFilterBitsPerSlot, false);
    for (const Slot& slot : old_slots) {
      if (slot.key == 0) continue;
      slots_[find_slot(slot.key)] = slot;
      filter_[get_filter_index(slot.key)] = true;
    }
  }

  const Counts* base_ = nullptr;
  std::vector<Slot> slots_ = std::vector<Slot>(2);
  size_t index_mask_ = 1;
  std::vector<bool> filter_ = std::vector<bool>(2 * kFilterBitsPerSlot);
  size_t key_count_ = 0;
};

}  // namespace buntai::edit_model
