#pragma once
#include "core/cancellation.h"
#include "weights/tensor_shape.h"
#include "weights/weight_source.h"

// Reads and writes the tensor data of weight files. Their metadata, JSON or pickle, is parsed in
// TypeScript.
namespace buntai::weights {

// The returned source throws CORRUPT_MODEL if a tensor is missing, has the wrong shape or is
// truncated. It checks the name and the shape before it allocates memory. Both arguments must
// outlive it.
WeightSource make_file_weight_source(const std::vector<StoredTensor>& tensors,
                                     const core::CancellationToken& cancellation);

// Writes float32. Throws FILE_UNWRITABLE.
void append_tensor(const std::string& path, const at::Tensor& tensor);

}  // namespace buntai::weights
