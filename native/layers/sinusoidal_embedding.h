#pragma once
#include <mutex>

#include "core/torch.h"

namespace buntai::layers {

// The position encoding of "Attention Is All You Need": sines in even columns, cosines in odd ones.
// The table grows on demand, so there is no maximum length.
class SinusoidalEmbedding {
 public:
  explicit SinusoidalEmbedding(int64_t hidden_size)
      : table_(at::empty({0, hidden_size}, at::kFloat)) {}

  // Returns [positions.size(), hidden_size].
  at::Tensor forward(std::span<const int32_t> positions, at::Device device) {
    const std::lock_guard lock(mutex_);
    const int64_t max_position = std::ranges::max(positions), hidden_size = table_.size(1);
    if (max_position >= table_.size(0)) {
      const auto frequencies =
          (at::arange(0, hidden_size, 2, at::kDouble) * (-std::log(1e4) / hidden_size)).exp();
      const auto angles = at::outer(at::arange(2 * max_position + 64, at::kDouble), frequencies);
      table_ = at::stack({angles.sin(), angles.cos()}, 2).flatten(1).to(device, at::kFloat);
    }
    return table_.index_select(0, core::make_index_tensor(positions, device));
  }

 private:
  std::mutex mutex_;
  at::Tensor table_;  // [positions, hidden_size]
};

}  // namespace buntai::layers
