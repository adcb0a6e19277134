#include "distributed/backends.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <sstream>
#include <system_error>
#include <torch/csrc/distributed/c10d/FileStore.hpp>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>

#include "core/cuda.h"
#include "distributed/gloo.h"

namespace buntai::distributed {
namespace {

using Store = c10::intrusive_ptr<c10d::Store>;

constexpr std::chrono::minutes kRendezvousTimeout(5);
// A rank may wait a long time while another trains a vocabulary or saves. The heartbeat detects a
// dead rank.
constexpr std::chrono::hours kCollectiveTimeout(24);
constexpr char kLoopback[] = "127.0.0.1";

// By default, a TCPStore listens on all interfaces.
int bind_loopback(int port) {
  const int socket = ::socket(AF_INET, SOCK_STREAM, 0), enabled = 1;
  setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &enabled, sizeof enabled);
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  if (bind(socket, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0) return socket;
  const std::system_error error(errno, std::generic_category());
  close(socket);
  throw error;
}

Store open_store(const RendezvousConfig& rendezvous) {
  // With a worker count of -1, FileStore does not delete the file; its creator does.
  if (!rendezvous.store_path.empty())
    return c10::make_intrusive<c10d::FileStore>(rendezvous.store_path, -1);
  c10d::TCPStoreOptions options;
  options.port = rendezvous.port;
  options.waitWorkers = false;
  options.timeout = kRendezvousTimeout;
  // LibTorch's bundled libuv conflicts with Node's.
  options.useLibUV = false;
  if (rendezvous.is_store_server) {
    // The server lives until the process exits, because another rank may already have started the
    // next rendezvous.
    [[maybe_unused]] static const auto* server = [&] {
      auto server_options = options;
      server_options.isServer = true;
      if (rendezvous.is_single_host) server_options.masterListenFd = bind_loopback(rendezvous.port);
      return c10::make_intrusive<c10d::TCPStore>(rendezvous.host, server_options).release();
    }();
  }
  return c10::make_intrusive<c10d::TCPStore>(rendezvous.host, options);
}

Backend make_gloo(const Store& store, const RendezvousConfig& rendezvous,
                  std::chrono::milliseconds timeout) {
  using Gloo = c10d::ProcessGroupGloo;
  auto options = Gloo::Options::create(timeout);
  options->threads = 1;
  // A comma-separated list, as in PyTorch.
  const char* interface_list = std::getenv("GLOO_SOCKET_IFNAME");
  std::istringstream interfaces(interface_list && !rendezvous.is_single_host ? interface_list : "");
  for (std::string name; std::getline(interfaces, name, ',');)
    options->devices.push_back(Gloo::createDeviceForInterface(name));
  if (options->devices.empty()) {
    options->devices = {rendezvous.is_single_host ? Gloo::createDeviceForHostname(kLoopback)
                                                  : Gloo::createDefaultDevice()};
  }
  return c10::make_intrusive<Gloo>(store, rendezvous.rank, rendezvous.world_size, options);
}

Backend make_nccl(const Store& store, const RendezvousConfig& rendezvous, at::Device device) {
  if (rendezvous.is_single_host) setenv("NCCL_SOCKET_IFNAME", "lo", /*overwrite=*/1);
  // Mode 2 (CleanUpOnly) aborts the communicators after an error. The mode that torchrun sets would
  // terminate the process.
  setenv("TORCH_NCCL_ASYNC_ERROR_HANDLING", "2", /*overwrite=*/1);
  Backend backend;
  core::get_cuda_function<decltype(buntai_make_nccl)>("buntai_make_nccl")(
      store, rendezvous.rank, rendezvous.world_size, device, &backend);
  return backend;
}

}  // namespace

Backends connect_backends(const RendezvousConfig& rendezvous, at::Device device) {
  const auto store = open_store(rendezvous);
  // A store may serve several consecutive rendezvous, so keys include a generation number.
  const auto generation =
      (store->add(rendezvous.key_prefix + "/arrivals", 1) - 1) / rendezvous.world_size;
  const auto make_prefix_store = [&](const char* purpose) -> Store {
    return c10::make_intrusive<c10d::PrefixStore>(
        c10::str(rendezvous.key_prefix, "/", generation, "/", purpose), store);
  };
  Backends backends;
  backends.heartbeat = make_gloo(make_prefix_store("pulse"), rendezvous, kRendezvousTimeout);
  backends.host = make_gloo(make_prefix_store("host"), rendezvous, kRendezvousTimeout);
  backends.host->setTimeout(kCollectiveTimeout);
  // NCCL would hang if any rank had no GPU. In that case use Gloo, so that the ranks can compare
  // their settings and report the mismatch.
  std::vector gpu_count{at::full({1}, device.is_cuda() ? 1 : 0, at::kLong)};
  backends.host->allreduce(gpu_count)->wait();
  backends.device = gpu_count[0].item<int64_t>() == rendezvous.world_size
                        ? make_nccl(make_prefix_store("device"), rendezvous, device)
                        : backends.host;
  return backends;
}

}  // namespace buntai::distributed
