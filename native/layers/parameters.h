#pragma once
#include <map>
#include <memory>
#include <string>

#include "kernels/ops/linear.h"
#include "weights/weight_source.h"

namespace buntai::layers {

// The effective weight is the frozen weight + up x down.
struct LoraAdapter {
  kernels::Weight down;  // [rank, in_features]
  kernels::Weight up;    // [out_features, rank]
};

struct Parameter : kernels::Weight {
  // Only for WeightRole::kProjection.
  std::optional<LoraAdapter> adapter = {};
};

// A model's parameters by name. Layers hold pointers into it, so it must outlive them.
using ParameterMap = std::map<std::string, Parameter>;

// Registers a layer's parameters under a dot-separated name prefix.
class ParameterScope {
 public:
  // If context.is_decoding, the weights are loaded for decoding only.
  ParameterScope(ParameterMap& parameters, const weights::WeightSource& weight_source,
                 const kernels::ForwardContext& context)
      : parameters_(parameters), weight_source_(weight_source), context_(context) {}

  ParameterScope operator/(const std::string& name) const {
    ParameterScope child = *this;
    child.prefix_ += name + ".";
    return child;
  }

  Parameter* add_parameter(const std::string& name, at::IntArrayRef shape,
                           const weights::Initializer& initializer,
                           kernels::WeightRole role = kernels::WeightRole::kOther) const {
    auto read_rows = [&](int64_t first_row, int64_t count) {
      return weight_source_(prefix_ + name, shape, {first_row, count}, initializer);
    };
    // Read zero rows first, so that a shape mismatch throws before memory is allocated.
    if (context_.is_decoding) read_rows(0, 0);
    return &(parameters_[prefix_ + name] = {
                 context_.is_decoding
                     ? kernels::load_decoding_weight(shape, role, read_rows, context_)
                     : kernels::Weight{read_rows(0, shape[0]).to(context_.device), role}});
  }

 private:
  ParameterMap& parameters_;
  const weights::WeightSource& weight_source_;
  const kernels::ForwardContext& context_;
  std::string prefix_;
};

inline weights::Initializer make_constant_initializer(double value) {
  return [value](at::Tensor& tensor, const at::Generator&) { tensor.fill_(value); };
}

inline weights::Initializer make_uniform_initializer(double bound) {
  return [bound](at::Tensor& tensor, const at::Generator& generator) {
    tensor.uniform_(-bound, bound, generator);
  };
}

inline weights::Initializer make_normal_initializer(double standard_deviation) {
  return [standard_deviation](at::Tensor& tensor, const at::Generator& generator) {
    tensor.normal_(0, standard_deviation, generator);
  };
}

// Xavier-uniform initialization for a matrix of the given size.
inline weights::Initializer make_xavier_initializer(int64_t row_count, int64_t column_count) {
  return make_uniform_initializer(std::sqrt(6.0 / (row_count + column_count)));
}

}  // namespace buntai::layers
