#include "layers/relative_bias.h"

namespace buntai::layers {
namespace {

// The initial bias: heads alternately peak at the previous and the next token, and each pair of
// heads has its slope divided by `slope_decay`. Learning locality from a random initialization
// needs more data and steps than are available.
// distances: [count]. Returns [head_count, count].
at::Tensor make_locality_bias(int64_t head_count, const at::Tensor& distances, double slope_decay) {
  std::vector<at::Tensor> rows;
  for (int64_t head = 0; head < head_count; ++head) {
    const double slope = 3 / std::pow(slope_decay, head / 2);
    rows.push_back((distances - (head % 2 == 0 ? -1 : 1)).abs() * -slope);
  }
  return at::stack(rows);
}

// T5's relative position buckets. Some boundaries depend on rounding, so this uses float32, as the
// training of the published checkpoints did.
at::Tensor compute_buckets(const at::Tensor& distances, RelativePositionConfig config,
                           bool is_causal) {
  const int64_t buckets_per_direction = is_causal ? config.bucket_count : config.bucket_count / 2,
                max_exact = buckets_per_direction / 2;
  const auto absolute_distances = is_causal ? (-distances).clamp_min(0) : distances.abs();
  const auto log_fraction =
      (absolute_distances.clamp_min(max_exact).to(at::kFloat) / max_exact).log() /
      std::log(static_cast<double>(config.max_distance) / max_exact);
  const auto log_buckets =
      ((log_fraction * (buckets_per_direction - max_exact)).to(at::kLong) + max_exact)
          .clamp_max(buckets_per_direction - 1);
  const auto bucket = at::where(absolute_distances < max_exact, absolute_distances, log_buckets);
  return is_causal ? bucket : bucket + (distances > 0) * buckets_per_direction;
}

// Returns [bucket_count]: each bucket's offset from the query's bucket, negative to the left.
at::Tensor compute_signed_bucket_offsets(int64_t bucket_count, bool is_causal) {
  const auto offsets = at::arange(bucket_count, at::kFloat);
  return is_causal ? -offsets
                   : at::where(offsets < bucket_count / 2, -offsets, offsets - bucket_count / 2);
}

}  // namespace

RelativeBias::RelativeBias(const ParameterScope& scope, int64_t head_count,
                           RelativePositionConfig config, bool is_causal) {
  const auto distances = at::arange(-config.max_distance, config.max_distance + 1, at::kLong);
  if (config.bucket_count == 0) {
    weight_ = scope.add_parameter(
        "relative_bias", {head_count, distances.size(0)}, [&](at::Tensor& bias, auto&) {
          bias.copy_(make_locality_bias(head_count, distances.to(at::kFloat), 3));
        });
    return;
  }
  weight_ = scope.add_parameter(
      "relative_bias", {config.bucket_count, head_count}, [&](at::Tensor& bias, auto&) {
        // Clamp the bias, so that every head receives a gradient at every distance.
        constexpr double kMinBias = -6;
        const auto offsets = compute_signed_bucket_offsets(config.bucket_count, is_causal);
        bias.copy_(make_locality_bias(head_count, offsets, 8).clamp_min(kMinBias).t());
      });
  bucket_indices_ = compute_buckets(distances, config, is_causal).to(weight_->tensor.device());
}

at::Tensor RelativeBias::get_bias_by_distance() const {
  if (!bucket_indices_.defined()) return weight_->tensor;
  return core::gather_rows(weight_->tensor, bucket_indices_).t().contiguous();
}

}  // namespace buntai::layers
