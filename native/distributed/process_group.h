#pragma once
#include <memory>
#include <string>
#include <vector>

#include "core/cancellation.h"
#include "core/device_config.h"

// The tensor-free interface to the processes of a distributed run, which the binding uses.
namespace buntai::distributed {

// The settings with which the processes connect to each other.
struct RendezvousConfig {
  int rank = 0, world_size = 1;
  // The path of a FileStore shared by all ranks or, if it is empty, the address of a TCPStore.
  std::string store_path, host;
  int port = 0;
  // Whether this process runs the TCPStore server.
  bool is_store_server = false;
  // Whether all ranks are on this host, in which case they listen on loopback only.
  bool is_single_host = false;
  // Separates the keys of this rendezvous from others in the same store.
  std::string key_prefix;
};

// All ranks must call all_reduce_sum and all_gather in the same order. Every method throws
// RANK_LOST after a rank has exited or missed its heartbeat.
class ProcessGroup {
 public:
  virtual ~ProcessGroup() = default;

  // Whether the rendezvous is complete. No other method may be called before that.
  virtual bool is_connected() = 0;
  // "gloo" or "nccl".
  virtual std::string get_backend_name() const = 0;
  virtual std::vector<double> all_reduce_sum(std::vector<double> values,
                                             const core::CancellationToken& cancellation) = 0;
  // Returns the `text` of every rank, in rank order.
  virtual std::vector<std::string> all_gather(const std::string& text,
                                              const core::CancellationToken& cancellation) = 0;
};

// Returns immediately; the rendezvous runs on a background thread.
std::shared_ptr<ProcessGroup> init_process_group(const RendezvousConfig& rendezvous,
                                                 const core::DeviceConfig& device_config);

}  // namespace buntai::distributed
