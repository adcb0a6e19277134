#include "kernels/weight.h"

#include <ATen/Version.h>

#include <chrono>
#include <numeric>

#include "core/parallel.h"

namespace buntai::kernels {
namespace {

using core::Precision;

// Below this size, quantizing an embedding or estimating an LM head's logits gains nothing.
constexpr int64_t kMinLargeElements = 1 << 20;
constexpr int64_t kSliceElements = 1 << 17;

double measure_seconds(auto function) {
  const auto start_time = std::chrono::steady_clock::now();
  function();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_time).count();
}

bool benchmark_packed_matmul() {
  constexpr int kTrialCount = 5;
  // BLAS must be faster by this ratio; otherwise timing noise would alternate between two kernels
  // that round differently.
  constexpr double kMaxTimeRatio = 1.25;
  const auto weight = at::ones({512, 256}), bias = at::ones({512});
  const PackedMatrix packed(weight.t());
  double mean_log_ratio = 0;
  const auto row_counts = {1, 16, 96};
  for (const int row_count : row_counts) {
    const auto input = at::ones({row_count, 256});
    double packed_seconds = INFINITY, blas_seconds = INFINITY;
    for (int trial = 0; trial < kTrialCount; ++trial) {
      packed_seconds =
          std::min(packed_seconds, measure_seconds([&] { packed.multiply(input, bias); }));
      blas_seconds =
          std::min(blas_seconds, measure_seconds([&] { at::linear(input, weight, bias); }));
    }
    mean_log_ratio += std::log(packed_seconds / blas_seconds) / row_counts.size();
  }
  return std::exp(mean_log_ratio) < kMaxTimeRatio;
}

std::vector<int32_t> make_index_range(int64_t begin, int64_t count) {
  std::vector<int32_t> indices(count);
  std::iota(indices.begin(), indices.end(), begin);
  return indices;
}

// The precisions of Weight::tensor and Weight::packed during decoding. Empty if not stored.
struct StoragePrecisions {
  std::optional<Precision> tensor, packed;
};

StoragePrecisions choose_storage_precisions(at::IntArrayRef shape, WeightRole role,
                                            const ForwardContext& context) {
  const bool is_large = c10::multiply_integers(shape) >= kMinLargeElements;
  if (role == WeightRole::kOther || (role == WeightRole::kEmbedding && !is_large))
    return {Precision::kFp32, {}};
  if (context.use_aten_ops) return {context.precision, {}};
  if (role == WeightRole::kProjection) {
    if (context.precision == Precision::kFp32 && !is_packed_matmul_faster())
      return {Precision::kFp32, {}};
    return {{}, context.precision};
  }
  if (!is_large) return {Precision::kFp32, Precision::kFp32};
  if (context.precision == Precision::kInt8) return {{}, Precision::kInt8};
  return {context.precision,
          role == WeightRole::kLmHead ? std::optional(Precision::kInt8) : std::nullopt};
}

// By the Cauchy-Schwarz inequality, the error of a logit is at most the sum, over both operands, of
// one operand's norm times the norm of the other's quantization error.
void compute_error_bounds(Weight& weight, int64_t first_row, const at::Tensor& exact) {
  const int64_t row_size = exact.size(1);
  const auto dequantized =
      weight.packed->unpack_columns(make_index_range(first_row, exact.size(0)));
  float* error_bounds = weight.error_bounds.data_ptr<float>() + first_row;
  core::for_each_row(exact.size(0), row_size, [&](int64_t id) {
    auto compute_norm = [&](const float* row) {
      return std::sqrt(simd::get_kernel_table().dot(row, row, row_size));
    };
    float* row = dequantized.data_ptr<float>() + id * row_size;
    error_bounds[id] = simd::kInt8RelativeError * compute_norm(row);
    const float* exact_row = exact.const_data_ptr<float>() + id * row_size;
    for (int64_t index = 0; index < row_size; ++index) row[index] -= exact_row[index];
    error_bounds[id] += compute_norm(row);
  });
}

// Any mean and scale give correct results, so estimating them from a sample of rows suffices.
void estimate_channel_statistics(Weight& weight, int64_t row_count, const RowReader& read_rows) {
  constexpr int64_t kSampleCount = 16;
  const int64_t rows_per_sample = std::min<int64_t>(row_count, 32);
  std::vector<at::Tensor> samples;
  for (int64_t index = 0; index < kSampleCount; ++index)
    samples.push_back(
        read_rows(index * (row_count - rows_per_sample) / kSampleCount, rows_per_sample));
  const auto sample = at::cat(samples);
  weight.channel_mean = sample.mean(0);
  const auto deviation = sample.sub_(weight.channel_mean).square_().mean(0).sqrt_();
  // Add a floor, because a channel that is constant in the sample may vary in other rows.
  weight.channel_scale = deviation + (deviation.mean() / 16 + 1e-20);
}

void pack_slices(Weight& weight, at::IntArrayRef shape, StoragePrecisions precisions,
                 const RowReader& read_rows) {
  const int64_t row_count = shape[0], row_size = shape[1],
                panel_width = simd::get_kernel_table().tile_columns;
  if (precisions.packed) weight.packed.emplace(row_size, row_count, *precisions.packed);
  const bool is_standardized =
      weight.role != WeightRole::kProjection && precisions.packed == Precision::kInt8;
  if (is_standardized) estimate_channel_statistics(weight, row_count, read_rows);
  if (is_standardized && precisions.tensor)
    weight.error_bounds = at::empty({row_count}, at::kFloat);
  const int64_t slice_rows =
      std::max<int64_t>(kSliceElements / row_size / panel_width, 2) * panel_width;
  for (int64_t first_row = 0; first_row < row_count; first_row += slice_rows) {
    auto values = read_rows(first_row, std::min(slice_rows, row_count - first_row));
    if (is_standardized) values = (values - weight.channel_mean).div_(weight.channel_scale);
    if (precisions.packed) weight.packed->pack_columns(first_row, values.t());
    if (weight.error_bounds.defined()) compute_error_bounds(weight, first_row, values);
  }
}

}  // namespace

bool is_packed_matmul_known_faster() {
  static const bool is_known_faster = at::get_cpu_capability().starts_with("AVX");
  return is_known_faster;
}

bool is_packed_matmul_faster() {
  static const bool is_faster = is_packed_matmul_known_faster() || benchmark_packed_matmul();
  return is_faster;
}

std::vector<int64_t> Weight::get_shape() const {
  return tensor.defined() ? tensor.sizes().vec()
                          : std::vector{packed->column_count(), packed->depth()};
}

at::Tensor Weight::to_float32() const {
  return tensor.defined() ? tensor.to(at::kFloat)
                          : gather_rows(make_index_range(0, packed->column_count()));
}

at::Tensor Weight::gather_rows(std::span<const int32_t> ids) const {
  if (tensor.defined()) {
    const auto indices = core::make_index_tensor(ids, tensor.device());
    // An LM head's gradient is dense already, so a sparse lookup gradient avoids allocating and
    // adding a second dense tensor.
    const bool use_sparse_gradient = role == WeightRole::kLmHead && tensor.is_cpu();
    return at::embedding(tensor, indices, -1, false, use_sparse_gradient).to(at::kFloat);
  }
  auto unpacked = packed->unpack_columns(ids);
  return channel_mean.defined() ? unpacked.mul_(channel_scale).add_(channel_mean) : unpacked;
}

void Weight::pack(const ForwardContext& context) {
  if (packed) return;
  const auto precisions = choose_storage_precisions(tensor.sizes(), role, context);
  if (!precisions.packed) return;
  // Pack into a temporary, so that an exception leaves this weight unchanged.
  Weight result{tensor.detach(), role};
  pack_slices(result, tensor.sizes(), precisions, [&](int64_t first_row, int64_t count) {
    return result.tensor.narrow(0, first_row, count);
  });
  result.tensor = tensor;
  *this = std::move(result);
}

void Weight::invalidate_packed() { *this = {tensor, role}; }

Weight load_decoding_weight(at::IntArrayRef shape, WeightRole role, const RowReader& read_rows,
                            const ForwardContext& context) {
  const auto precisions = choose_storage_precisions(shape, role, context);
  if (shape.size() != 2) return {read_rows(0, shape[0]).to(context.device), role};
  Weight weight{{}, role};
  if (precisions.tensor) {
    const auto type = precisions.tensor == Precision::kBf16 ? at::kBFloat16 : at::kFloat;
    weight.tensor = at::empty(shape, at::device(context.device).dtype(type));
  }
  pack_slices(weight, shape, precisions, [&](int64_t first_row, int64_t count) {
    const auto values = read_rows(first_row, count);
    if (!precisions.tensor) return values;
    const auto stored = weight.tensor.narrow(0, first_row, count).copy_(values);
    return precisions.packed ? stored.to(at::kFloat) : values;
  });
  return weight;
}

}  // namespace buntai::kernels
