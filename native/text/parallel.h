#pragma once
#include <algorithm>
#include <atomic>
#include <future>
#include <optional>
#include <vector>

#include "core/cancellation.h"

namespace buntai::text {

// The thread count and the cancellation token of one job.
struct ParallelContext {
  int32_t thread_count;
  const core::CancellationToken& cancellation;

  // Returns `transform(index)` for each index in [0, count), in index order for any thread_count.
  template <class Transform>
  auto map(size_t count, Transform transform) const {
    // Starting a thread takes about as long as processing one or two sentences.
    constexpr size_t kMinItemsPerThread = 16, kChunkSize = 4;
    using Result = std::invoke_result_t<Transform, size_t>;
    std::vector<std::optional<Result>> slots(count);
    std::atomic<size_t> next_index = 0;
    auto run_worker = [&] {
      for (size_t begin; (begin = next_index.fetch_add(kChunkSize)) < count;) {
        cancellation.throw_if_cancelled();
        for (size_t index = begin; index < std::min(count, begin + kChunkSize); ++index)
          slots[index].emplace(transform(index));
      }
    };
    // If the calling thread throws, the futures' destructors join the worker threads.
    std::vector<std::future<void>> workers;
    while (workers.size() + 1 < std::min<size_t>(thread_count, count / kMinItemsPerThread))
      workers.push_back(std::async(std::launch::async, run_worker));
    run_worker();
    for (auto& worker : workers) worker.get();
    std::vector<Result> results;
    results.reserve(count);
    for (auto& slot : slots) results.push_back(std::move(*slot));
    return results;
  }
};

}  // namespace buntai::text
