// The fixture that the tests of both losses share.
#pragma once

#include <vector>

#include "compute/conformance/fixture.h"
#include "support/quality_loss.h"

namespace dnv2::conformance {

struct LossInputs {
  LossInputs(int images, int class_count, int height, int width)
      : classes(class_count),
        coverage({images, height, width, round_up(classes, device::kChannelGroup)}),
        boxes({images, height, width, round_up(4 * classes, device::kChannelGroup)}),
        targets(coverage.shape.pixels() * classes) {}

  // Calls action(image, y, x, class, its target) for each cell of each class.
  void for_each_cell(const auto& action) const {
    const auto [images, height, width, padded] = coverage.shape;
    for_each_element({images, height, width, classes}, [&](int image, int y, int x, int c) {
      action(image, y, x, c, targets[((image * classes + c) * height + y) * width + x]);
    });
  }

  int classes;
  Values coverage;
  Values boxes;
  std::vector<device::CellTarget> targets;
  std::vector<device::ClassWeights> weights;
  double scale_exponent = 0;
};

struct LossOutputs {
  double task_cost = 0;
  Values costs;
  Values coverage_gradient;
  Values box_gradient;
};

class LossFixture : public Fixture {
 protected:
  LossInputs random_inputs(int images, int classes, int height, int width) {
    LossInputs in(images, classes, height, width);
    // The padding channels get random values too, which must not affect the result.
    in.coverage =
        random_values(random(), in.coverage.shape, device::DataType::kFloat32, 0.001, 0.999);
    in.boxes = random_values(random(), in.boxes.shape, device::DataType::kFloat32, -3, 3);
    const auto draw = [&](double high) { return static_cast<float>(random().uniform(0, high)); };
    for (device::CellTarget& target : in.targets) {
      if (random().chance(0.3)) target = {draw(1), draw(0.2), {draw(3), draw(3), draw(3), draw(3)}};
    }
    for (int c = 0; c < classes; ++c) in.weights.push_back({draw(1), draw(1), draw(1)});
    return in;
  }

  LossOutputs compute(const LossInputs& in, LossKind kind = LossKind::kTao) {
    const std::vector<device::StepState> state{{.scale_exponent = in.scale_exponent}};
    const device::Loss op{
        .classes = in.classes,
        .coverage = input(in.coverage, device::DataType::kFloat32),
        .boxes = input(in.boxes, device::DataType::kFloat32),
        .targets = array(in.targets),
        .weights = array(in.weights),
        .state = array(state, Access::kWrite),
        .coverage_gradient = output(in.coverage.shape, device::DataType::kFloat32),
        .box_gradient = output(in.boxes.shape, device::DataType::kFloat32),
        .costs = output_floats(2 * in.classes)};
    run(kind == LossKind::kTao ? device::Operation(op)
                               : device::QualityLoss{op, test::kQualityLoss});
    const device::StepState after = read_one(op.state);
    EXPECT_EQ(after.scale_exponent, in.scale_exponent);
    return {after.task_cost, read(op.costs), read(op.coverage_gradient), read(op.box_gradient)};
  }
};

}  // namespace dnv2::conformance
