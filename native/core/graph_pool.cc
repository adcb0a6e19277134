#include "core/graph_pool.h"

#include "core/cuda.h"

namespace buntai::core {
namespace {

struct CpuGraphPool : GraphPool {
  Computation capture(Computation computation) override { return computation; }
};

}  // namespace

std::unique_ptr<GraphPool> make_graph_pool(at::Device device) {
  if (device.is_cpu()) return std::make_unique<CpuGraphPool>();
  return std::unique_ptr<GraphPool>(
      get_cuda_function<decltype(buntai_make_graph_pool)>("buntai_make_graph_pool")());
}

}  // namespace buntai::core
