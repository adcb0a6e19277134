#include <doctest/doctest.h>

#include <cmath>
#include <random>

#include "edit_model/scorer/scorer_training.h"

namespace buntai::edit_model {
namespace {

// [Scorer::kRowCount][kFeatureCount]. Finite differences need double precision.
using ReferenceWeights = double[Scorer::kRowCount][kFeatureCount];

float sample_uniform(std::mt19937& generator, float max_magnitude) {
  return max_magnitude * (generator() % 2001 / 1000.f - 1);
}

Scorer make_random_scorer(std::mt19937& generator) {
  Scorer::Weights weights;
  for (auto& row : weights) {
    for (float& weight : row) weight = sample_uniform(generator, 0.2f);
  }
  return Scorer(weights);
}

// Half of the features are zero, in runs long enough to reach the code that skips zeros.
FeatureVector make_random_candidate(std::mt19937& generator, CandidateType type) {
  FeatureVector candidate{type};
  bool is_zero = false;
  for (float& value : candidate.values) {
    if (generator() % 4 == 0) is_zero = !is_zero;
    value = is_zero ? 0 : sample_uniform(generator, 1.5f);
  }
  return candidate;
}

void copy_weights(const Scorer& scorer, ReferenceWeights& weights) {
  for (int row = 0; row < Scorer::kRowCount; ++row)
    std::ranges::copy(scorer.get_weights()[row], weights[row]);
}

// The model's definition, written independently of Scorer::forward and matvec.
double compute_reference_logit(const ReferenceWeights& weights, const FeatureVector& candidate) {
  const float* values = candidate.values.data();
  auto multiply_row = [&](int row) {
    double sum = 0;
    for (int feature = 0; feature < kFeatureCount; ++feature)
      sum += weights[row][feature] * values[feature];
    return sum;
  };
  const int type = candidate.candidate_type;
  double logit = multiply_row(type) + (type == kTokenEdit ? 0 : multiply_row(Scorer::kSharedRow));
  for (int unit = 0; unit < Scorer::kHiddenSize; ++unit) {
    const double preactivation = multiply_row(Scorer::kFirstHiddenRow + unit) +
                                 weights[Scorer::kFirstHiddenBiasRow + type][unit];
    logit += weights[Scorer::kOutputRow][unit] * std::max(0., preactivation);
  }
  return logit;
}

double compute_reference_loss(const ReferenceWeights& weights, const TrainingExample& example) {
  double total_odds = 1, gold_odds = example.gold_indices.empty() ? 1 : 0;
  for (int32_t index = 0; index < std::ssize(example.candidates); ++index) {
    const double odds = std::exp(compute_reference_logit(weights, example.candidates[index]));
    total_odds += odds;
    gold_odds += odds * std::ranges::count(example.gold_indices, index);
  }
  return -std::log(gold_odds / total_odds);
}

// Compares the accumulated gradient of `examples` with central differences, for every weight.
void check_gradient(const Scorer& scorer, const std::vector<TrainingExample>& examples) {
  // The step is small enough that no ReLU changes state. The tolerance covers float32 rounding.
  constexpr double kStep = 1e-6, kTolerance = 1e-5;
  ScorerGradient gradient;
  for (const auto& example : examples) accumulate_gradient(scorer, example, gradient);
  ReferenceWeights weights;
  copy_weights(scorer, weights);
  double max_magnitude = 0;
  for (int row = 0; row < Scorer::kRowCount; ++row) {
    for (int column = 0; column < kFeatureCount; ++column) {
      auto compute_perturbed_loss = [&](double perturbation) {
        weights[row][column] = scorer.get_weights()[row][column] + perturbation;
        double loss = 0;
        for (const auto& example : examples) loss += compute_reference_loss(weights, example);
        weights[row][column] = scorer.get_weights()[row][column];
        return loss;
      };
      const double expected =
          (compute_perturbed_loss(kStep) - compute_perturbed_loss(-kStep)) / (2 * kStep);
      CAPTURE(row);
      CAPTURE(column);
      REQUIRE(gradient.get_value(row, column) == doctest::Approx(expected).epsilon(kTolerance));
      max_magnitude = std::max(max_magnitude, std::abs(expected));
    }
  }
  // A saturated softmax would make the comparison vacuous.
  CHECK(max_magnitude > 0.1);
}

TrainingExample make_random_example(std::mt19937& generator,
                                    std::initializer_list<CandidateType> types,
                                    std::vector<int32_t> gold_indices) {
  TrainingExample example{{}, std::move(gold_indices)};
  for (const CandidateType type : types)
    example.candidates.push_back(make_random_candidate(generator, type));
  return example;
}

TEST_SUITE_BEGIN("scorer");

TEST_CASE("logits match the model's definition for every candidate type") {
  std::mt19937 generator(1);
  const Scorer scorer = make_random_scorer(generator);
  ReferenceWeights weights;
  copy_weights(scorer, weights);
  for (int trial = 0; trial < 120; ++trial) {
    const auto candidate =
        make_random_candidate(generator, CandidateType(trial % kCandidateTypeCount));
    // The tolerance covers float32 rounding.
    REQUIRE(scorer.compute_logit(candidate) ==
            doctest::Approx(compute_reference_logit(weights, candidate)).epsilon(1e-5));
  }
}

TEST_CASE("the gradient matches finite differences") {
  std::mt19937 generator(2);
  const Scorer scorer = make_random_scorer(generator);
  SUBCASE("when the word is kept") {
    check_gradient(scorer,
                   {make_random_example(generator, {kRuleEdit, kHomophoneEdit, kTokenEdit}, {})});
  }
  SUBCASE("when the gold edit is not proposed") {
    check_gradient(scorer,
                   {make_random_example(generator, {kSynonymEdit, kNumeralEdit, kTokenEdit}, {2})});
  }
  SUBCASE("when several proposals are gold") {
    check_gradient(
        scorer, {make_random_example(
                    generator, {kRuleEdit, kRuleEdit, kKanjiParaphraseEdit, kTokenEdit}, {0, 2})});
  }
  SUBCASE("when it accumulates over examples") {
    check_gradient(scorer, {make_random_example(generator, {kTokenEdit}, {}),
                            make_random_example(generator, {kRuleEdit, kTokenEdit}, {0})});
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace buntai::edit_model
