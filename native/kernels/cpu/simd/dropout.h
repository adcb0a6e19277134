#pragma once
#include "kernels/cpu/simd/simd.h"

namespace buntai::kernels::simd::CPU_CAPABILITY {

// MurmurHash3's finalizer applied to a Weyl sequence. Compilers auto-vectorize it.
inline uint32_t generate_random_bits(uint32_t seed, uint32_t index) {
  uint32_t bits = index * 0x9E3779B9u + seed;
  bits = (bits ^ bits >> 16) * 0x85EBCA6Bu;
  bits = (bits ^ bits >> 13) * 0xC2B2AE35u;
  return bits ^ bits >> 16;
}

inline void dropout(DropoutMask mask, const float* input, const float* residual, float* out,
                    int64_t begin, int64_t end) {
  const auto threshold = static_cast<uint32_t>(static_cast<double>(mask.rate) * 0x1p32);
  const float keep_scale = 1 / (1 - mask.rate);
  auto get_multiplier = [=](int64_t i) {
    return generate_random_bits(mask.seed, static_cast<uint32_t>(i)) >= threshold ? keep_scale
                                                                                  : 0.f;
  };
  if (residual == nullptr) {
    for (int64_t i = begin; i < end; ++i) out[i] = input[i] * get_multiplier(i);
  } else {
    for (int64_t i = begin; i < end; ++i) out[i] = residual[i] + input[i] * get_multiplier(i);
  }
}

}  // namespace buntai::kernels::simd::CPU_CAPABILITY
