#pragma once
#include <functional>
#include <optional>

#include "kernels/cpu/packed_matrix.h"
#include "kernels/forward_context.h"

namespace buntai::kernels {

// How a weight is used, which determines its storage during decoding.
enum class WeightRole {
  kOther,
  kProjection,
  // A lookup table.
  kEmbedding,
  // An output projection onto the vocabulary, possibly tied to an embedding.
  kLmHead,
};

// A trainable tensor and its packed representation for decoding.
struct Weight {
  // Float32, unless the model was loaded for decoding only. Then it may be bfloat16, or undefined
  // if `packed` replaces it.
  at::Tensor tensor;
  WeightRole role = WeightRole::kProjection;
  // The transpose of `tensor`.
  std::optional<PackedMatrix> packed = {};
  // An int8 embedding or LM head is packed as (row - channel_mean) / channel_scale, each
  // [hidden_size]. T5's rows share a large common component, so this reduces the logit error by a
  // factor of 10.
  at::Tensor channel_mean = {}, channel_scale = {};
  // [vocabulary_size]. If defined, `packed` only estimates the logits, and this bounds the error of
  // each for an input of norm 1.
  at::Tensor error_bounds = {};

  std::vector<int64_t> get_shape() const;
  // Unpacks the weight if `tensor` is undefined.
  at::Tensor to_float32() const;
  // Returns [ids.size(), row_size], in float32.
  at::Tensor gather_rows(std::span<const int32_t> ids) const;

  // Creates `packed` for decoding and keeps `tensor`. Not thread-safe.
  void pack(const ForwardContext& context);
  // Call whenever `tensor` changes.
  void invalidate_packed();
};

// Returns `count` rows of a weight from `first_row` on, in float32 on the CPU.
using RowReader = std::function<at::Tensor(int64_t first_row, int64_t count)>;

// Loads a weight for decoding only. It is read in slices, so no second full copy is ever in memory.
Weight load_decoding_weight(at::IntArrayRef shape, WeightRole role, const RowReader& read_rows,
                            const ForwardContext& context);

// Whether PackedMatrix is faster than LibTorch's BLAS in float32 on this CPU. May run a benchmark.
bool is_packed_matmul_faster();
// Whether the instruction set implies that, without a benchmark.
bool is_packed_matmul_known_faster();

}  // namespace buntai::kernels
