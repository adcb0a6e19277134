#pragma once
#include "edit_model/scorer/features.h"

// The scorer's inner loops. Each output has its own SIMD lane and accumulates its terms in a fixed
// order, so results are bit-identical for every vector width.
namespace buntai::edit_model {

inline constexpr int kLaneCount = 32;
using LaneVector = std::array<float, kLaneCount>;
// [kFeatureCount, kLaneCount]
using LaneMatrix = std::array<LaneVector, kFeatureCount>;

// result[lane] = the sum over features of matrix[feature][lane] * features[feature].
LaneVector matvec(const LaneMatrix& matrix, const FeatureValues& features);

// matrix[feature][lane] += features[feature] * scales[lane].
void add_outer_product(LaneMatrix& matrix, const FeatureValues& features, const LaneVector& scales);

}  // namespace buntai::edit_model
