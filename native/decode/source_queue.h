#pragma once
#include <algorithm>
#include <mutex>

#include "core/sequences.h"

namespace buntai::decode {

// Allows a target style that triples the source length, and bounds an output that repeats forever.
inline int32_t get_default_max_length(int32_t source_length) { return 3 * source_length + 16; }

// A thread-safe queue of source indices, longest source first, so that each source fits the encoder
// output rows of any source taken before it.
class SourceQueue {
 public:
  // A batch has at most `max_batch_size` sources, whose default maximum lengths sum to about
  // `max_cache_tokens`.
  SourceQueue(const core::Sequences& sources, std::span<const int32_t> indices,
              int32_t max_batch_size, int32_t max_cache_tokens)
      : sources_(sources),
        max_batch_size_(max_batch_size),
        max_cache_tokens_(max_cache_tokens),
        pending_indices_(indices.rbegin(), indices.rend()) {
    std::ranges::stable_sort(pending_indices_, {},
                             [&](int32_t index) { return sources.get_length(index); });
  }

  // Returns `worker_count` new batches of about equal cost. Some may be empty.
  std::vector<std::vector<int32_t>> take_batches(int32_t worker_count) {
    const std::lock_guard lock(mutex_);
    std::vector<std::vector<int32_t>> batches(worker_count);
    for (int64_t taken_count = 0, cache_tokens = 0;
         !pending_indices_.empty() && taken_count < max_batch_size_ * worker_count &&
         cache_tokens < max_cache_tokens_ * worker_count;
         ++taken_count) {
      cache_tokens += get_default_max_length(sources_.get_length(pending_indices_.back()));
      batches[taken_count % worker_count].push_back(pop_longest());
    }
    return batches;
  }

  // Returns up to `count` sources to refill a batch of `batch_size`. Returns none once a new batch
  // would hold at least twice as many sources.
  std::vector<int32_t> take_replacements(int32_t count, int32_t batch_size) {
    const std::lock_guard lock(mutex_);
    std::vector<int32_t> taken;
    while (!pending_indices_.empty() && std::ssize(taken) < count &&
           2 * batch_size > std::min(max_batch_size_,
                                     max_cache_tokens_ / get_default_max_length(sources_.get_length(
                                                             pending_indices_.back())))) {
      taken.push_back(pop_longest());
    }
    return taken;
  }

 private:
  int32_t pop_longest() {
    const int32_t index = pending_indices_.back();
    pending_indices_.pop_back();
    return index;
  }

  const core::Sequences& sources_;
  int64_t max_batch_size_, max_cache_tokens_;
  std::mutex mutex_;
  std::vector<int32_t> pending_indices_;  // Sorted by ascending length.
};

}  // namespace buntai::decode
