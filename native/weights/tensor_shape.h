#pragma once
#include <cstdint>
#include <string>
#include <vector>

namespace buntai::weights {

struct TensorShape {
  std::string name;
  std::vector<int64_t> shape;
};

// The location of a little-endian tensor in a file. Entries with the same name are concatenated
// along dimension 0.
struct StoredTensor : TensorShape {
  std::string path;
  // "F32", "F16", "BF16" or "F64".
  std::string dtype;
  // The byte offset of the first element in the file.
  int64_t offset = 0;
  // In elements.
  std::vector<int64_t> strides;
};

}  // namespace buntai::weights
