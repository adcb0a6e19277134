#pragma once
#include <map>

#include "core/graph_pool.h"

namespace buntai::kernels {

// Returns the smallest bucket size >= `count`. Tensors are padded to bucket sizes so that shapes
// recur.
int64_t round_up_to_bucket(int64_t count);

// CUDA graphs of a model's computations, cached by input shape. The layers are small enough that
// kernel launches take longer than the kernels.
class GraphCache {
 public:
  using TensorVector = std::vector<at::Tensor>;

  struct Request {
    // Identifies the module. It must make no other request between a forward pass and the
    // corresponding backward pass.
    const void* owner;
    // Every value other than the input shapes that affects the computation.
    std::vector<int64_t> key;
    TensorVector inputs;
    // Returns a tensor with the shape of inputs[0]. It must own everything that it captures, except
    // the model. Besides its inputs, it may read weights and static buffers. The weights' gradients
    // must be allocated; they are accumulated in place.
    std::function<at::Tensor(const TensorVector&)> compute;
  };

  explicit GraphCache(at::Device device) : device_(device) {}

  // Returns `compute(inputs)`. The first request with a cache key runs eagerly, the second captures
  // a graph, and later ones replay it.
  at::Tensor run(Request request);
  // Returns [at least row_count, row_size]. The address for each `index` is fixed until the buffer
  // has to grow, which invalidates all graphs.
  at::Tensor get_static_buffer(size_t index, int64_t row_count, int64_t row_size);
  // Frees all graphs and buffers. Call it when a weight or a gradient changes its address.
  void clear();

  // The number of requests served by a graph replay.
  int64_t get_replay_count() const { return replay_count_; }

  struct CapturedGraph;

 private:
  void clear_graphs();

  at::Device device_;
  TensorVector static_buffers_;
  std::map<const void*, std::unique_ptr<core::GraphPool>> pools_;
  // The value is null for a key that has been seen only once.
  std::map<std::pair<const void*, std::vector<int64_t>>, std::shared_ptr<CapturedGraph>> graphs_;
  int64_t replay_count_ = 0;
};

}  // namespace buntai::kernels
