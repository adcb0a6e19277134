#include "weights/tensor_file.h"

#include <c10/util/ScopeExit.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <cstring>
#include <fstream>

namespace buntai::weights {
namespace {

static_assert(std::endian::native == std::endian::little, "weight files are little-endian");

core::Error make_corrupt_error(const std::string& path, const std::string& name,
                               const std::string& description) {
  return {"CORRUPT_MODEL", path + ": the tensor " + name + " " + description +
                               ". Copy the model again, or train it again."};
}

at::ScalarType parse_dtype(const StoredTensor& stored) {
  static const std::map<std::string, at::ScalarType> types = {
      {"F32", at::kFloat}, {"F16", at::kHalf}, {"BF16", at::kBFloat16}, {"F64", at::kDouble}};
  return types.at(stored.dtype);
}

// Returns a view of `slice` in the memory-mapped file, which is unmapped with the view. The caller
// copies it, because accessing a mapped file that another process truncates raises SIGBUS.
at::Tensor map_slice(const StoredTensor& stored, RowSlice slice) {
  auto make_error = [&](const std::string& description) {
    return make_corrupt_error(stored.path, stored.name, description);
  };
  const int descriptor = open(stored.path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) throw make_error(c10::str("cannot be read (", std::strerror(errno), ")"));
  const auto close_file = c10::make_scope_exit([descriptor] { close(descriptor); });

  const auto type = parse_dtype(stored);
  const int64_t element_bytes = c10::elementSize(type), file_bytes = lseek(descriptor, 0, SEEK_END);
  core::require(stored.strides.size() == stored.shape.size(),
                "strides.size() to equal shape.size()");
  // The extent in elements. A double cannot overflow here, and is exact for any possible file size.
  double extent = 1;
  for (size_t axis = 0; axis < stored.shape.size(); ++axis) {
    core::require(stored.strides[axis] >= 0 && stored.shape[axis] > 0,
                  "every dimension to be positive and every stride to be non-negative");
    extent += static_cast<double>(stored.shape[axis] - 1) * stored.strides[axis];
  }
  if (stored.offset < 0 || extent * element_bytes > file_bytes - stored.offset) {
    throw make_error(c10::str("is truncated: its data at offset ", stored.offset,
                              " does not fit in the file's ", file_bytes, " bytes"));
  }

  auto shape = stored.shape;
  shape[0] = slice.count;
  const int64_t offset = stored.offset + slice.begin * stored.strides[0] * element_bytes;
  const int64_t bytes =
      (extent - static_cast<double>(stored.shape[0] - slice.count) * stored.strides[0]) *
      element_bytes;
  const int64_t page_offset = offset % sysconf(_SC_PAGESIZE);
  void* pages =
      mmap(nullptr, page_offset + bytes, PROT_READ, MAP_PRIVATE, descriptor, offset - page_offset);
  if (pages == MAP_FAILED)
    throw make_error(c10::str("cannot be mapped (", std::strerror(errno), ")"));
  auto data = at::from_blob(
      static_cast<char*>(pages) + page_offset, {bytes},
      [=](void*) { munmap(pages, page_offset + bytes); }, at::kByte);
  // The legacy pytorch_model.bin and early safetensors do not align their data.
  if (page_offset % element_bytes != 0) data = data.clone();
  return data.view(type).as_strided(shape, stored.strides);
}

}  // namespace

WeightSource make_file_weight_source(const std::vector<StoredTensor>& tensors,
                                     const core::CancellationToken& cancellation) {
  return [&](const std::string& name, at::IntArrayRef shape, RowSlice slice, const Initializer&) {
    cancellation.throw_if_cancelled();
    std::vector<const StoredTensor*> parts;
    for (const auto& stored : tensors) {
      if (stored.name == name) parts.push_back(&stored);
    }
    if (parts.empty())
      throw make_corrupt_error(tensors.empty() ? "" : tensors[0].path, name, "is missing");
    auto part_shape = shape.vec();
    part_shape[0] /= std::ssize(parts);
    core::require(part_shape[0] * std::ssize(parts) == shape[0],
                  "shape[0] to be divisible by the number of stored parts");
    for (const auto* part : parts) {
      if (part->shape != part_shape) {
        throw make_corrupt_error(part->path, name,
                                 c10::str("has the shape ", at::IntArrayRef(part->shape),
                                          ", but the model expects ", at::IntArrayRef(part_shape)));
      }
    }
    auto slice_shape = shape.vec();
    slice_shape[0] = slice.count;
    auto tensor = at::empty(slice_shape, at::kFloat);
    for (int64_t copied_rows = 0; copied_rows < slice.count;) {
      const int64_t row = slice.begin + copied_rows, begin = row % part_shape[0];
      const int64_t count = std::min(slice.count - copied_rows, part_shape[0] - begin);
      tensor.narrow(0, copied_rows, count)
          .copy_(map_slice(*parts[row / part_shape[0]], {begin, count}));
      copied_rows += count;
    }
    return tensor;
  };
}

void append_tensor(const std::string& path, const at::Tensor& tensor) {
  std::ofstream file(path, std::ios::binary | std::ios::app);
  const auto data = tensor.detach().cpu().contiguous();
  file.write(static_cast<const char*>(data.const_data_ptr()), data.nbytes());
  file.close();
  if (!file) throw core::Error("FILE_UNWRITABLE", std::strerror(errno));
}

}  // namespace buntai::weights
