#include "distributed/backends.h"

#define USE_C10D_NCCL
// LibTorch 2.16 has only the nccl2 backend, which connects when it is bound to a device. The
// backend of earlier versions connects in its first collective.
#if __has_include(<torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>)
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>
using Nccl = c10d::ProcessGroupNCCL;
#else
#include <torch/csrc/distributed/c10d/nccl2/ProcessGroupNCCL.hpp>
using Nccl = c10d::nccl2::ProcessGroupNCCL;
#endif

void buntai_make_nccl(const c10::intrusive_ptr<c10d::Store>& store, int rank, int world_size,
                      at::Device device, buntai::distributed::Backend* backend) {
  *backend = c10::make_intrusive<Nccl>(store, rank, world_size);
  (*backend)->setBoundDeviceId(device);
}
