#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "compute/conformance/loss_fixture.h"

namespace dnv2::conformance {
namespace {

using Distances = std::array<double, 4>;

double area_between(const Distances& box) {
  return std::max(box[0] + box[2], 0.0) * std::max(box[1] + box[3], 0.0);
}

struct BoxFit {
  double iou;
  double cost;
};

BoxFit fit_of(const Distances& box, const device::CellTarget& target) {
  Distances wanted{};
  Distances inner{};
  Distances outer{};
  double distance = 0;
  for (int edge = 0; edge < 4; ++edge) {
    wanted[edge] = target.box[edge];
    inner[edge] = std::min(box[edge], wanted[edge]);
    outer[edge] = std::max(box[edge], wanted[edge]);
    distance += std::abs(box[edge] - wanted[edge]) / 4;
  }
  const double both = area_between(inner);
  const double either = area_between(box) + area_between(wanted) - both;
  const double giou = both / either - (area_between(outer) - either) / area_between(outer);
  return {both / either, 1 - giou + 0.1 * distance};
}

double focal_entropy(double logit, double quality) {
  const double p = 1 / (1 + std::exp(-logit));
  return (quality * std::log1p(std::exp(-logit)) + (1 - quality) * std::log1p(std::exp(logit))) *
         (p - quality) * (p - quality);
}

double central_difference(const auto& cost_after_moving) {
  constexpr double kStep = 1e-7;
  return (cost_after_moving(kStep) - cost_after_moving(-kStep)) / (2 * kStep);
}

// The gradients are finite differences, so they share nothing with the kernel's algebra.
LossOutputs reference_quality_loss(const LossInputs& in) {
  double positives = 0;
  double box_weights = 0;
  for (const device::CellTarget& target : in.targets) {
    if (target.coverage <= 0.3F) continue;
    positives += 1;
    box_weights += target.box_weight;
  }

  LossOutputs out{0, Values(vector_shape(2 * in.classes)), Values(in.coverage.shape),
                  Values(in.boxes.shape)};
  const double scale = std::exp2(in.scale_exponent);
  in.for_each_cell([&](int image, int y, int x, int c, const device::CellTarget& target) {
    Distances box{};
    for (int edge = 0; edge < 4; ++edge) box[edge] = in.boxes.at(image, y, x, 4 * c + edge);
    const bool is_positive = target.coverage > 0.3F;
    const BoxFit fit = is_positive ? fit_of(box, target) : BoxFit{0, 0};

    const double logit = in.coverage.at(image, y, x, c);
    const double share = target.coverage_mask / std::max(positives, 1.0);
    out.costs.data[2 * c] += share * focal_entropy(logit, fit.iou);
    out.coverage_gradient.at(image, y, x, c) =
        scale * in.weights[c].coverage * share *
        central_difference([&](double step) { return focal_entropy(logit + step, fit.iou); });
    if (!is_positive) return;

    const double box_share = target.box_mask * target.box_weight / box_weights;
    out.costs.data[2 * c + 1] += box_share * fit.cost;
    for (int edge = 0; edge < 4; ++edge) {
      out.box_gradient.at(image, y, x, 4 * c + edge) =
          scale * in.weights[c].box * box_share * central_difference([&](double step) {
            Distances moved = box;
            moved[edge] += step;
            return fit_of(moved, target).cost;
          });
    }
  });
  for (int c = 0; c < in.classes; ++c) {
    out.task_cost += in.weights[c].coverage * out.costs.data[2 * c] +
                     in.weights[c].box * out.costs.data[2 * c + 1];
  }
  return out;
}

class QualityLosses : public LossFixture {
 protected:
  // Returns random inputs with logits as the coverage. Three in four of the boxes are inverted.
  LossInputs random_logits(int images, int classes, int height, int width, double most = 6) {
    LossInputs in = random_inputs(images, classes, height, width);
    in.coverage =
        random_values(random(), in.coverage.shape, device::DataType::kFloat32, -most, most);
    return in;
  }

  void check(const LossInputs& in) {
    const LossOutputs want = reference_quality_loss(in);
    const LossOutputs got = compute(in, LossKind::kQuality);
    EXPECT_NEAR(got.task_cost, want.task_cost, kFloatError * want.task_cost);
    EXPECT_TRUE(is_close(got.costs, want.costs));
    EXPECT_TRUE(is_close(got.coverage_gradient, want.coverage_gradient));
    EXPECT_TRUE(is_close(got.box_gradient, want.box_gradient));
  }
};

TEST_P(QualityLosses, MoreClassesThanAChannelGroup) { check(random_logits(2, 11, 5, 7)); }

TEST_P(QualityLosses, SumsInSeveralPasses) { check(random_logits(3, 2, 23, 79)); }

TEST_P(QualityLosses, LogitsPastWhereTheSigmoidSaturates) { check(random_logits(1, 2, 4, 5, 120)); }

TEST_P(QualityLosses, NoPositiveCell) {
  LossInputs in = random_logits(2, 3, 4, 5);
  std::ranges::fill(in.targets, device::CellTarget{});
  check(in);
}

TEST_P(QualityLosses, MasksAndTheLossScale) {
  LossInputs in = random_logits(2, 3, 4, 5);
  in.scale_exponent = 15.25;
  for (device::CellTarget& target : in.targets) {
    target.coverage_mask = 0.5F * random().integer(0, 4);
    target.box_mask = 0.5F * random().integer(0, 4);
  }
  check(in);
}

TEST_P(QualityLosses, ShowsAPredictionThatIsNotFinite) {
  LossInputs in = random_logits(2, 3, 4, 5);
  in.coverage.at(1, 3, 4, 2) = std::nan("");
  EXPECT_FALSE(std::isfinite(compute(in, LossKind::kQuality).task_cost));
}

DNV2_RUN_ON_EVERY_SUBJECT(QualityLosses);

}  // namespace
}  // namespace dnv2::conformance
