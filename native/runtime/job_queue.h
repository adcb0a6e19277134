#pragma once
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "core/cancellation.h"

namespace buntai::runtime {

// Runs jobs in FIFO order on a dedicated thread. LibTorch's grad mode and thread count are
// thread-local, so it cannot use libuv's thread pool, where it would also block other work.
class JobQueue {
 public:
  // Must not throw.
  using Job = std::function<void(const core::CancellationToken&)>;

  JobQueue() = default;
  ~JobQueue() { stop(); }

  // The returned object cancels the job, whether it is pending or running.
  std::shared_ptr<core::CancellationToken> submit(Job job);
  // Cancels the running job, discards pending jobs and joins the thread. The queue cannot restart.
  void stop();

 private:
  struct Entry {
    Job job;
    std::shared_ptr<core::CancellationToken> cancellation;
  };

  void run_worker_loop();

  std::mutex mutex_;
  std::condition_variable condition_;
  std::deque<Entry> pending_jobs_;
  std::shared_ptr<core::CancellationToken> running_cancellation_;
  bool stopped_ = false;
  std::thread thread_;  // Started by the first submit().
};

}  // namespace buntai::runtime
