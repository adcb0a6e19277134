#pragma once
#include <random>

#include "core/precision.h"
#include "core/torch.h"
#include "kernels/cpu/simd/simd.h"

namespace buntai::kernels {

class GraphCache;

// The execution settings of a forward pass. Training and decoding share all other code.
struct ForwardContext {
  at::Device device = at::kCPU;
  // Use only ATen operators, not the SIMD kernels. Always true on a GPU.
  bool use_aten_ops = false;
  // If use_aten_ops, the cache that captures and replays the layer stacks. May be null.
  GraphCache* graph_cache = nullptr;
  // No gradients are needed and the weights are constant, so packed weights are used.
  bool is_decoding = false;
  // The storage precision of the weights during decoding.
  core::Precision precision = core::Precision::kFp32;
  // Mixed precision: matmuls round their operands, and possibly their results, to bfloat16.
  // Everything else is float32.
  bool use_bf16 = false;
  float dropout = 0;
  // Seeds the dropout masks of the CPU kernels. ATen operators use their device's default
  // generator.
  std::mt19937 rng = {};

  simd::DropoutMask sample_dropout_mask() {
    return {dropout, dropout > 0 ? static_cast<uint32_t>(rng()) : 0};
  }
};

}  // namespace buntai::kernels
