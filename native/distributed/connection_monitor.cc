#include "distributed/connection_monitor.h"

#include <thread>

namespace buntai::distributed {
namespace {

using namespace std::chrono_literals;

constexpr auto kHeartbeatInterval = 250ms;
constexpr auto kHeartbeatTimeout = 20s;
constexpr auto kCancellationPollInterval = 20ms;
// The time allowed for the heartbeat to identify the rank that caused a failed collective, and for
// connections to close.
constexpr auto kGracePeriod = 2s;

// LibTorch appends a C++ stack trace after the first line.
std::string get_first_line(const std::exception& error) {
  const std::string message = error.what();
  return message.substr(0, message.find('\n'));
}

}  // namespace

std::shared_ptr<ConnectionMonitor> ConnectionMonitor::start(const RendezvousConfig& rendezvous,
                                                            at::Device device) {
  auto monitor = std::make_shared<ConnectionMonitor>();
  std::thread([=] { monitor->run_monitor_loop(rendezvous, device); }).detach();
  return monitor;
}

void ConnectionMonitor::close() {
  update_and_notify([this] { is_closing_ = true; });
  std::unique_lock lock(mutex_);
  if (is_connected_) state_changed_.wait_for(lock, kGracePeriod, [this] { return is_closed_; });
}

void ConnectionMonitor::update_and_notify(const std::function<void()>& update) {
  const std::lock_guard lock(mutex_);
  update();
  state_changed_.notify_all();
}

void ConnectionMonitor::run_monitor_loop(const RendezvousConfig& rendezvous, at::Device device) {
  const auto wait_for_close = [this](auto timeout) {
    std::unique_lock lock(mutex_);
    return state_changed_.wait_for(lock, timeout, [this] { return is_closing_; });
  };
  try {
    backends_ = connect_backends(rendezvous, device);
    update_and_notify([this] { is_connected_ = true; });
    int lost_rank = -1;
    while (lost_rank < 0 && !wait_for_close(kHeartbeatInterval))
      lost_rank = exchange_heartbeats(rendezvous);
    if (lost_rank >= 0) {
      update_and_notify([&] {
        error_message_ =
            c10::str("Rank ", lost_rank, " of ", rendezvous.world_size,
                     " has stopped or is unreachable: its heartbeat failed, so all ranks abort.");
      });
    }
    // Unblocks a GPU that is waiting in a collective. Aborting is harmless after the last
    // collective.
    if (backends_.device != backends_.host) backends_.device->abort();
  } catch (const std::exception& error) {
    const auto store_address = rendezvous.store_path.empty()
                                   ? c10::str(rendezvous.host, ":", rendezvous.port)
                                   : rendezvous.store_path;
    update_and_notify([&] {
      error_message_ =
          c10::str("Rank ", rendezvous.rank, " of ", rendezvous.world_size,
                   " failed to rendezvous at ", store_address, " (", get_first_line(error),
                   "). Check that address, and that all ranks were started.");
    });
  }
  while (!wait_for_close(1h)) continue;
  heartbeat_works_.clear();
  // Destroying `host` blocks on any abandoned collective, which fails once the peers miss the
  // heartbeat, so close `heartbeat` first.
  backends_.heartbeat.reset();
  backends_ = {};
  update_and_notify([this] { is_closed_ = true; });
}

int ConnectionMonitor::exchange_heartbeats(const RendezvousConfig& rendezvous) {
  int lost_rank = -1;
  std::vector<int> peers;
  heartbeat_works_.clear();
  // Send to every peer even after a failure, so that no live peer reports this rank as lost.
  for (int peer = 0; peer < rendezvous.world_size; ++peer) {
    if (peer == rendezvous.rank) continue;
    std::vector send_buffer{at::zeros({1}, at::kByte)}, receive_buffer{at::empty({1}, at::kByte)};
    try {
      heartbeat_works_.push_back(backends_.heartbeat->recv(receive_buffer, peer, 0));
      heartbeat_works_.push_back(backends_.heartbeat->send(send_buffer, peer, 0));
    } catch (const std::exception&) {
      if (lost_rank < 0) lost_rank = peer;
    }
    peers.resize(heartbeat_works_.size(), peer);
  }
  for (size_t index = 0; lost_rank < 0 && index < heartbeat_works_.size(); ++index) {
    try {
      heartbeat_works_[index]->wait(kHeartbeatTimeout);
    } catch (const std::exception&) {
      lost_rank = peers[index];
    }
  }
  return lost_rank;
}

void ConnectionMonitor::throw_if_rank_lost() const {
  if (!error_message_.empty()) throw core::Error("RANK_LOST", error_message_);
}

bool ConnectionMonitor::is_connected() {
  const std::lock_guard lock(mutex_);
  throw_if_rank_lost();
  return is_connected_;
}

void ConnectionMonitor::wait_for_work(c10d::Work& work,
                                      const core::CancellationToken& cancellation) {
  const auto future = work.getFuture();
  future->addCallback(
      [self = shared_from_this()](c10::ivalue::Future&) { self->update_and_notify([] {}); });
  std::unique_lock lock(mutex_);
  while (!future->completed()) {
    throw_if_rank_lost();
    cancellation.throw_if_cancelled();
    state_changed_.wait_for(lock, kCancellationPollInterval);
  }
  lock.unlock();
  try {
    work.wait();
  } catch (const std::exception& error) {
    lock.lock();
    state_changed_.wait_for(lock, kGracePeriod, [this] { return !error_message_.empty(); });
    throw_if_rank_lost();
    throw core::Error("RANK_LOST", "A collective operation between the ranks failed (" +
                                       get_first_line(error) + ").");
  }
}

}  // namespace buntai::distributed
