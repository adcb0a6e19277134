#pragma once
#include <optional>
#include <vector>

#include "text/hash.h"

namespace buntai::text {

// Maps hashes to consecutive indices from 0, in insertion order. It is an open-addressing table
// with a low load factor, because most lookups miss and a miss then costs one memory read.
class HashIndex {
 public:
  std::optional<uint32_t> find(Hash hash) const {
    const uint32_t slot = slots_[find_slot(hash)];
    return slot == 0 ? std::nullopt : std::optional(slot - 1);
  }

  // Returns the index of `hash`, and assigns the next index if `hash` is new.
  uint32_t insert(Hash hash) {
    if (const auto existing_index = find(hash)) return *existing_index;
    hashes_.push_back(hash);
    size_t index = hashes_.size() - 1;
    if (hashes_.size() * kMinSlotsPerHash > slots_.size()) {
      slots_.assign(2 * slots_.size(), 0);
      index = 0;
    }
    for (; index < hashes_.size(); ++index) slots_[find_slot(hashes_[index])] = index + 1;
    return hashes_.size() - 1;
  }

 private:
  static constexpr size_t kMinSlotsPerHash = 4;

  size_t find_slot(Hash hash) const {
    for (size_t slot_index = hash_combine(Hash{0}, hash);; ++slot_index) {
      slot_index &= slots_.size() - 1;
      if (slots_[slot_index] == 0 || hashes_[slots_[slot_index] - 1] == hash) return slot_index;
    }
  }

  std::vector<Hash> hashes_;
  // An index into hashes_ plus 1, or 0 for an empty slot.
  std::vector<uint32_t> slots_ = std::vector<uint32_t>(kMinSlotsPerHash);
};

}  // namespace buntai::text
