#pragma once
#include <ATen/CPUGeneratorImpl.h>

#include <functional>
#include <string>

#include "core/torch.h"

namespace buntai::weights {

// Initializes a newly allocated tensor in place.
using Initializer = std::function<void(at::Tensor& tensor, const at::Generator& generator)>;

// A range along dimension 0.
struct RowSlice {
  int64_t begin, count;
};

// Supplies weights during model construction. Returns `slice` of the weight with this name and
// shape, as float32 on the CPU.
using WeightSource = std::function<at::Tensor(const std::string& name, at::IntArrayRef shape,
                                              RowSlice slice, const Initializer& initializer)>;

// Initializes weights from a private generator, so they depend only on `seed`. It ignores the slice
// and returns the full tensor.
inline WeightSource make_random_weight_source(uint32_t seed) {
  return [generator = at::detail::createCPUGenerator(seed)](
             const std::string&, at::IntArrayRef shape, RowSlice, const Initializer& initializer) {
    auto tensor = at::empty(shape, at::kFloat);
    initializer(tensor, generator);
    return tensor;
  };
}

}  // namespace buntai::weights
