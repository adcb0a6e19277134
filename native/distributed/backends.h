#pragma once
#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <torch/csrc/distributed/c10d/Store.hpp>

#include "distributed/process_group.h"

namespace buntai::distributed {

using Backend = c10::intrusive_ptr<c10d::Backend>;

// The c10d backends of one rank.
struct Backends {
  // Gloo, for heartbeats only.
  Backend heartbeat;
  // Gloo, for CPU tensors.
  Backend host;
  // NCCL if every rank has a GPU; otherwise the same as `host`.
  Backend device;
};

// Blocks until all ranks have connected, with a timeout of five minutes.
Backends connect_backends(const RendezvousConfig& rendezvous, at::Device device);

}  // namespace buntai::distributed

// Defined in native/cuda/nccl.cc, outside the engine addon, because it links LibTorch's CUDA
// library.
extern "C" [[gnu::visibility("default")]] void buntai_make_nccl(
    const c10::intrusive_ptr<c10d::Store>& store, int rank, int world_size, at::Device device,
    buntai::distributed::Backend* backend);
