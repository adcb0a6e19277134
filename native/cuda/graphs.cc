#include <ATen/cuda/CUDAContextLight.h>
#include <ATen/cuda/CUDAGraph.h>

#include <mutex>

#include "core/cuda.h"
#include "core/graph_pool.h"

namespace {

// A graph updates its RNG's state tensors in place. If they were created in inference mode,
// updating them during training would throw.
void run_without_inference_mode(auto function) {
  const c10::InferenceMode guard(false);
  function();
}

// Captures on the current stream, which core::activate_device has set to a non-default stream.
class CudaGraphPool : public buntai::core::GraphPool {
 public:
  Computation capture(Computation computation) override {
    // LibTorch allows one capture at a time per process.
    static std::mutex capture_mutex;
    const std::lock_guard lock(capture_mutex);
    auto graph = std::make_shared<at::cuda::CUDAGraph>();
    // Thread-local capture mode, because other threads, such as NCCL's watchdog, call CUDA
    // concurrently.
    run_without_inference_mode(
        [&] { graph->capture_begin(pool_, cudaStreamCaptureModeThreadLocal); });
    std::exception_ptr exception;
    try {
      computation();
    } catch (...) {
      exception = std::current_exception();
    }
    // End the capture even after an exception: the stream executes nothing until then.
    run_without_inference_mode([&] { graph->capture_end(); });
    // A memory pool is freed with its last graph, so keep one graph alive.
    if (!first_graph_) first_graph_ = graph;
    if (exception) std::rethrow_exception(exception);
    return [graph] { run_without_inference_mode([&] { graph->replay(); }); };
  }

 private:
  at::cuda::MempoolId_t pool_ = at::cuda::graph_pool_handle();
  std::shared_ptr<at::cuda::CUDAGraph> first_graph_;
};

}  // namespace

buntai::core::GraphPool* buntai_make_graph_pool() { return new CudaGraphPool; }

int buntai_get_compute_capability(int device_index) {
  return at::cuda::getDeviceProperties(device_index)->major;
}
