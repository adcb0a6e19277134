#include "runtime/job_queue.h"

namespace buntai::runtime {

std::shared_ptr<core::CancellationToken> JobQueue::submit(Job job) {
  auto cancellation = std::make_shared<core::CancellationToken>();
  std::lock_guard lock(mutex_);
  if (stopped_)
    throw core::Error("ABORTED", "The job was rejected because the addon has shut down.");
  if (!thread_.joinable()) thread_ = std::thread([this] { run_worker_loop(); });
  pending_jobs_.push_back({std::move(job), cancellation});
  condition_.notify_one();
  return cancellation;
}

void JobQueue::stop() {
  {
    std::lock_guard lock(mutex_);
    stopped_ = true;
    if (running_cancellation_) running_cancellation_->cancel();
  }
  condition_.notify_one();
  if (thread_.joinable()) thread_.join();
  pending_jobs_.clear();
}

void JobQueue::run_worker_loop() {
  while (true) {
    Entry entry;
    {
      std::unique_lock lock(mutex_);
      condition_.wait(lock, [this] { return stopped_ || !pending_jobs_.empty(); });
      if (stopped_) return;
      entry = std::move(pending_jobs_.front());
      pending_jobs_.pop_front();
      running_cancellation_ = entry.cancellation;
    }
    entry.job(*entry.cancellation);
  }
}

}  // namespace buntai::runtime
