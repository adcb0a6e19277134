#pragma once
#include <condition_variable>
#include <mutex>

#include "distributed/backends.h"

namespace buntai::distributed {

// Owns a rank's backends, and the thread that connects, monitors and closes them. c10d cannot
// interrupt any of these operations, and NCCL does not detect a dead peer, so no other thread ever
// blocks in c10d.
class ConnectionMonitor : public std::enable_shared_from_this<ConnectionMonitor> {
 public:
  static std::shared_ptr<ConnectionMonitor> start(const RendezvousConfig& rendezvous,
                                                  at::Device device);
  // Asks the thread to close the connections, and waits up to kGracePeriod for it.
  void close();

  // See ProcessGroup::is_connected.
  bool is_connected();
  // Valid from when is_connected() returns true until close().
  const Backends& backends() const { return backends_; }
  // Waits for a Gloo collective. Throws RANK_LOST or ABORTED.
  void wait_for_work(c10d::Work& work, const core::CancellationToken& cancellation);

 private:
  void run_monitor_loop(const RendezvousConfig& rendezvous, at::Device device);
  // Exchanges one byte with every other rank. Returns the first rank that does not respond, or -1.
  int exchange_heartbeats(const RendezvousConfig& rendezvous);
  void update_and_notify(const std::function<void()>& update);
  void throw_if_rank_lost() const;

  Backends backends_;
  std::vector<c10::intrusive_ptr<c10d::Work>> heartbeat_works_;
  std::mutex mutex_;
  std::condition_variable state_changed_;
  bool is_connected_ = false, is_closing_ = false, is_closed_ = false;
  std::string error_message_;
};

}  // namespace buntai::distributed
