#pragma once
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "text/hash_index.h"

namespace buntai::text {

// An entry as substrings to concatenate, so that a lookup needs no allocation.
using EntryParts = std::array<std::string_view, 5>;

// Assigns consecutive ids from `first_id` to entries, in insertion order. The special ids below
// `first_id` have no text, so no input can collide with one.
class Vocabulary {
 public:
  Vocabulary(int32_t first_id, const std::vector<std::string>& entries) : first_id_(first_id) {
    for (const auto& entry : entries) add_entry(entry);
  }

  void add_entry(std::string_view entry) { add_entry(EntryParts{entry}); }
  void add_entry(const EntryParts& parts) {
    if (index_.insert(hash_parts(parts)) < entries_.size()) return;
    std::string& entry = entries_.emplace_back();
    for (const auto part : parts) entry += part;
  }

  std::optional<int32_t> find_id(std::string_view entry) const {
    return find_id(hash_string(entry));
  }
  std::optional<int32_t> find_id(const EntryParts& parts) const {
    return find_id(hash_parts(parts));
  }

  const std::string& get_entry(int32_t id) const {
    core::require(id >= first_id_ && id < size(), "a token id within the vocabulary");
    return entries_[id - first_id_];
  }

  const std::vector<std::string>& get_entries() const { return entries_; }
  // Includes the special ids.
  int32_t size() const { return first_id_ + static_cast<int32_t>(entries_.size()); }

 private:
  static Hash hash_parts(const EntryParts& parts) {
    Hash hash = hash_string("");
    for (const auto part : parts) hash = hash_string(part, hash);
    return hash;
  }

  std::optional<int32_t> find_id(Hash hash) const {
    const auto index = index_.find(hash);
    return index ? std::optional<int32_t>(first_id_ + *index) : std::nullopt;
  }

  int32_t first_id_;
  std::vector<std::string> entries_;
  HashIndex index_;
};

}  // namespace buntai::text
