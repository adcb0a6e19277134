#include "edit_model/scorer/matvec.h"

// AVX2 without FMA, which would round differently from the baseline instruction set.
#if defined(__x86_64__) && defined(__GLIBC__)
#define BUNTAI_WITH_AVX2 __attribute__((target_clones("avx2", "default")))
#else
#define BUNTAI_WITH_AVX2
#endif

namespace buntai::edit_model {
namespace {

constexpr int kGroupSize = 4;
constexpr int kGroupedFeatureCount = kFeatureCount / kGroupSize * kGroupSize;

// Groups of zeros are skipped, because most features of a kTokenEdit candidate are zero.
bool is_zero_group(const float* group) {
  return ((std::bit_cast<uint32_t>(group[0]) | std::bit_cast<uint32_t>(group[1])) |
          (std::bit_cast<uint32_t>(group[2]) | std::bit_cast<uint32_t>(group[3]))) == 0;
}

}  // namespace

BUNTAI_WITH_AVX2 LaneVector matvec(const LaneMatrix& matrix, const FeatureValues& features) {
  LaneVector sums = {};
  for (int group_begin = 0; group_begin < kGroupedFeatureCount; group_begin += kGroupSize) {
    const float* inputs = &features[group_begin];
    if (is_zero_group(inputs)) continue;
    const LaneVector* rows = &matrix[group_begin];
    for (int lane = 0; lane < kLaneCount; ++lane) {
      sums[lane] += (rows[0][lane] * inputs[0] + rows[1][lane] * inputs[1]) +
                    (rows[2][lane] * inputs[2] + rows[3][lane] * inputs[3]);
    }
  }
  for (int feature = kGroupedFeatureCount; feature < kFeatureCount; ++feature) {
    for (int lane = 0; lane < kLaneCount; ++lane)
      sums[lane] += matrix[feature][lane] * features[feature];
  }
  return sums;
}

BUNTAI_WITH_AVX2 void add_outer_product(LaneMatrix& matrix, const FeatureValues& features,
                                        const LaneVector& scales) {
  // A local copy cannot alias `matrix`, so the compiler keeps it in registers.
  const LaneVector local_scales = scales;
  for (int group_begin = 0; group_begin < kFeatureCount; group_begin += kGroupSize) {
    if (group_begin < kGroupedFeatureCount && is_zero_group(&features[group_begin])) continue;
    for (int feature = group_begin;
         feature < std::min<int>(group_begin + kGroupSize, kFeatureCount); ++feature) {
      const float value = features[feature];
      for (int lane = 0; lane < kLaneCount; ++lane)
        matrix[feature][lane] += local_scales[lane] * value;
    }
  }
}

}  // namespace buntai::edit_model
