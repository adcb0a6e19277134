#include "kernels/graph_cache.h"

#include <torch/csrc/autograd/autograd.h>

#include <bit>

namespace buntai::kernels {

// The forward and backward graphs of one cache key, with their static input and output tensors.
struct GraphCache::CapturedGraph {
  CapturedGraph(Request request, core::GraphPool& pool) {
    for (const auto& input : request.inputs)
      inputs.push_back(input.detach().clone().requires_grad_(input.requires_grad()));
    const bool needs_backward = at::GradMode::is_enabled();
    forward = pool.capture([this, needs_backward, compute = std::move(request.compute)] {
      const at::AutoGradMode mode(needs_backward);
      output = compute(inputs);
    });
    if (!needs_backward) return;
    grad_output = at::zeros_like(inputs[0]);
    backward = pool.capture([this] {
      for (const auto& input : inputs) input.mutable_grad().reset();
      torch::autograd::backward({output}, {grad_output});
      output = output.detach();
    });
  }

  at::Tensor replay(at::TensorList new_inputs) {
    for (size_t index = 0; index < inputs.size(); ++index) inputs[index].copy_(new_inputs[index]);
    forward();
    return output.clone();
  }

  TensorVector replay_backward(const at::Tensor& gradient) {
    grad_output.copy_(gradient);
    backward();
    TensorVector grad_inputs;
    for (const auto& input : inputs)
      grad_inputs.push_back(input.grad().defined() ? input.grad().clone() : at::Tensor());
    return grad_inputs;
  }

  TensorVector inputs;
  at::Tensor output, grad_output;
  core::GraphPool::Computation forward, backward;
};

namespace {

// Shapes first seen after this many entries are too rare to justify the memory of a graph.
constexpr size_t kMaxCacheEntries = 256;

struct CapturedGraphHolder : torch::CustomClassHolder {
  explicit CapturedGraphHolder(std::shared_ptr<GraphCache::CapturedGraph> graph)
      : graph(std::move(graph)) {}
  std::shared_ptr<GraphCache::CapturedGraph> graph;
};

struct ReplayFunction : torch::autograd::Function<ReplayFunction> {
  // `anchor` requires a gradient, so that backward runs even if only the weights require one.
  static at::Tensor forward(torch::autograd::AutogradContext* ctx, at::TensorList inputs,
                            const at::Tensor& /*anchor*/,
                            const c10::intrusive_ptr<CapturedGraphHolder>& holder) {
    ctx->saved_data["holder"] = c10::IValue::make_capsule(holder);
    return holder->graph->replay(inputs);
  }

  static torch::autograd::variable_list backward(torch::autograd::AutogradContext* ctx,
                                                 torch::autograd::variable_list grad_outputs) {
    const auto& holder =
        static_cast<const CapturedGraphHolder&>(*ctx->saved_data["holder"].toCapsule());
    auto result = holder.graph->replay_backward(grad_outputs[0]);
    result.resize(result.size() + 2);
    return result;
  }
};

}  // namespace

int64_t round_up_to_bucket(int64_t count) {
  // A matmul with few rows is memory-bound, so padding it to a power of two is free.
  constexpr int64_t kMinBucket = 16, kMaxPowerOfTwoBucket = 256, kBucketsPerDoubling = 4;
  const auto unsigned_count = static_cast<uint64_t>(std::max(count, kMinBucket));
  if (count <= kMaxPowerOfTwoBucket) return std::bit_ceil(unsigned_count);
  const int64_t granularity = std::bit_floor(unsigned_count) / kBucketsPerDoubling;
  return (count + granularity - 1) / granularity * granularity;
}

at::Tensor GraphCache::run(Request request) {
  auto cache_key = std::pair(request.owner, request.key);
  cache_key.second.push_back(at::GradMode::is_enabled());
  for (const auto& input : request.inputs) {
    cache_key.second.insert(cache_key.second.end(), input.sizes().begin(), input.sizes().end());
    cache_key.second.push_back(input.requires_grad());
  }
  const auto entry = graphs_.find(cache_key);
  if (entry == graphs_.end()) {
    // The eager run is also the warm-up: CUDA libraries cannot initialize during capture.
    auto output = request.compute(request.inputs);
    if (graphs_.size() < kMaxCacheEntries) graphs_[cache_key] = nullptr;
    return output;
  }
  auto& graph = entry->second;
  if (!graph) {
    auto& pool = pools_[request.owner];
    if (!pool) pool = core::make_graph_pool(device_);
    graph = std::make_shared<CapturedGraph>(request, *pool);
  }
  ++replay_count_;
  if (!graph->backward) return graph->replay(request.inputs);
  const auto anchor = at::empty({0}, device_).requires_grad_();
  return ReplayFunction::apply(at::TensorList(request.inputs), anchor,
                               c10::make_intrusive<CapturedGraphHolder>(graph));
}

at::Tensor GraphCache::get_static_buffer(size_t index, int64_t row_count, int64_t row_size) {
  if (index >= static_buffers_.size()) static_buffers_.resize(index + 1);
  auto& buffer = static_buffers_[index];
  if (!buffer.defined() || buffer.size(0) < row_count) {
    // The initial size fits any sentence of typical length.
    constexpr int64_t kMinBufferRows = 1024;
    clear_graphs();
    buffer.reset();
    buffer =
        at::empty({round_up_to_bucket(std::max(row_count, kMinBufferRows)), row_size}, device_);
  }
  return buffer;
}

void GraphCache::clear_graphs() {
  graphs_.clear();
  pools_.clear();
}

void GraphCache::clear() {
  clear_graphs();
  static_buffers_.clear();
}

}  // namespace buntai::kernels
