#pragma once
#include <functional>
#include <memory>

#include "core/torch.h"

namespace buntai::core {

// Captures tensor computations for repeated replay. The graphs of a pool share memory, so a graph's
// outputs are valid only until another graph of the pool runs.
class GraphPool {
 public:
  using Computation = std::function<void()>;

  virtual ~GraphPool() = default;

  // Returns a function that replays `computation` on the tensors' current addresses. `computation`
  // is invoked either here or by that function, and must not synchronize with the device.
  virtual Computation capture(Computation computation) = 0;
};

// Uses CUDA graphs on a GPU. On the CPU, replaying a graph calls its computation.
std::unique_ptr<GraphPool> make_graph_pool(at::Device device);

}  // namespace buntai::core

// Defined in native/cuda/graphs.cc. The caller owns the result.
extern "C" [[gnu::visibility("default")]] buntai::core::GraphPool* buntai_make_graph_pool();
