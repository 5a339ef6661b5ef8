#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <vector>

#include "compute/conformance/loss_fixture.h"
#include "support/test_files.h"

namespace dnv2::conformance {
namespace {

LossOutputs reference_loss(const LossInputs& in) {
  constexpr double kDelta = 1e-5;
  LossOutputs out{0, Values(vector_shape(2 * in.classes)), Values(in.coverage.shape),
                  Values(in.boxes.shape)};
  const double scale = std::exp2(in.scale_exponent);
  const double cells = in.coverage.shape.pixels();
  in.for_each_cell([&](int image, int y, int x, int c, const device::CellTarget& target) {
    const device::ClassWeights& weights = in.weights[c];
    const double t = target.coverage;
    const double p = in.coverage.at(image, y, x, c);
    const double share =
        target.coverage_mask * (t > 0.5 ? weights.foreground : 1.0 - weights.foreground) / cells;
    out.costs.data[2 * c] -=
        share * (t * std::log(p + kDelta) + (1 - t) * std::log(1 - p + kDelta));
    out.coverage_gradient.at(image, y, x, c) =
        scale * weights.coverage * share * ((1 - t) / (1 - p + kDelta) - t / (p + kDelta));
    for (int edge = 0; edge < 4; ++edge) {
      const double miss = in.boxes.at(image, y, x, 4 * c + edge) - target.box[edge];
      const double slope =
          miss == 0 ? 0 : target.box_mask * std::copysign(target.box_weight / (4 * cells), miss);
      out.costs.data[2 * c + 1] += slope * miss;
      out.box_gradient.at(image, y, x, 4 * c + edge) = scale * weights.box * slope;
    }
  });
  for (int i = 0; i < 2 * in.classes; ++i) {
    out.task_cost +=
        out.costs.data[i] * (i % 2 ? in.weights[i / 2].box : in.weights[i / 2].coverage);
  }
  return out;
}

// Fills the first `channels` channels from a flat NCHW list.
Values from_planes(const nlohmann::json& planes, device::Shape shape, int channels) {
  Values values(shape);
  for_each_element({shape.batch, shape.height, shape.width, channels}, [&](int image, int y, int x,
                                                                           int c) {
    const int plane = image * channels + c;
    values.at(image, y, x, c) = planes[(plane * shape.height + y) * shape.width + x].get<float>();
  });
  return values;
}

// Returns a JSON table of costs as [classes][2]: coverage, then box.
Values by_class(const nlohmann::json& table, const nlohmann::json& classes) {
  Values values(vector_shape(2 * static_cast<int>(classes.size())));
  for (std::size_t c = 0; c < classes.size(); ++c) {
    const auto& entry = table[classes[c]["name"].get<std::string>()];
    values.data[2 * c] = entry["cov"].get<float>();
    values.data[2 * c + 1] = entry["bbox"].get<float>();
  }
  return values;
}

LossInputs inputs_of_step(const nlohmann::json& test, const nlohmann::json& tensors,
                          const nlohmann::json& objective_weights) {
  const auto& shape = test["shape"];
  LossInputs in(shape["N"], shape["C"], shape["H"], shape["W"]);
  in.coverage = from_planes(tensors["cov_pred"], in.coverage.shape, in.classes);
  in.boxes = from_planes(tensors["bbox_pred"], in.boxes.shape, 4 * in.classes);
  const std::size_t cells = in.coverage.shape.height * in.coverage.shape.width;
  for (std::size_t i = 0; i < in.targets.size(); ++i) {
    in.targets[i] = {tensors["cov_target"][i], tensors["cov_norm"][i]};
    for (int edge = 0; edge < 4; ++edge) {
      in.targets[i].box[edge] = tensors["bbox_target"][(i / cells * 4 + edge) * cells + i % cells];
    }
    if (tensors.contains("cov_mask")) {
      in.targets[i].coverage_mask = tensors["cov_mask"][i];
      in.targets[i].box_mask = tensors["bbox_mask"][i];
    }
  }
  for (const auto& target_class : test["cost_function_config"]["target_classes"]) {
    const std::string name = target_class["name"];
    const float share = test["normalised_class_weights"][name];
    in.weights.push_back({target_class["coverage_foreground_weight"],
                          share * objective_weights[name]["cov"].get<float>(),
                          share * objective_weights[name]["bbox"].get<float>()});
  }
  return in;
}

class Losses : public LossFixture {
 protected:
  void check(const LossInputs& in, const LossOutputs& want) {
    const LossOutputs got = compute(in);
    EXPECT_NEAR(got.task_cost, want.task_cost, kFloatError * want.task_cost);
    EXPECT_TRUE(is_close(got.costs, want.costs));
    EXPECT_TRUE(is_close(got.box_gradient, want.box_gradient));
    // Coverage gradients span many orders of magnitude, so each has its own relative tolerance.
    for (std::size_t i = 0; i < want.coverage_gradient.data.size(); ++i) {
      const double wanted = want.coverage_gradient.data[i];
      ASSERT_NEAR(got.coverage_gradient.data[i], wanted,
                  kFloatError * std::abs(wanted) + 1e-7 * std::exp2(in.scale_exponent))
          << "element " << i;
    }
  }

  void check(const LossInputs& in) { check(in, reference_loss(in)); }
};

TEST_P(Losses, OneClass) { check(random_inputs(1, 1, 3, 5)); }

TEST_P(Losses, MoreClassesThanAChannelGroup) { check(random_inputs(2, 11, 5, 7)); }

TEST_P(Losses, SumsInSeveralPasses) { check(random_inputs(3, 2, 23, 79)); }

TEST_P(Losses, ScaleMultipliesOnlyTheGradients) {
  LossInputs in = random_inputs(2, 3, 4, 5);
  in.scale_exponent = 15.25;
  check(in);
}

TEST_P(Losses, MasksWeighEachCellAndObjective) {
  LossInputs in = random_inputs(2, 3, 4, 5);
  for (device::CellTarget& target : in.targets) {
    target.coverage_mask = 0.5F * random().integer(0, 4);
    target.box_mask = 0.5F * random().integer(0, 4);
  }
  check(in);
}

TEST_P(Losses, ShowsAPredictionThatIsNotFinite) {
  LossInputs in = random_inputs(2, 3, 4, 5);
  in.coverage.at(1, 3, 4, 2) = std::nan("");
  EXPECT_FALSE(std::isfinite(compute(in).task_cost));
}

TEST_P(Losses, MatchesTao) {
  const nlohmann::json vectors = test::read_json(test::data_path("vectors/loss.json"));
  int steps_checked = 0;
  for (const auto& test : vectors["cases"]) {
    const auto& classes = test["cost_function_config"]["target_classes"];
    const auto& steps = test["steps"];
    for (std::size_t i = 0; i < steps.size(); ++i, ++steps_checked) {
      SCOPED_TRACE(testing::Message() << test["name"] << ", step " << i);
      const auto& step = steps[i];
      const LossInputs in = inputs_of_step(
          test, step["inputs"],
          i == 0 ? test["initial_objective_weights"] : steps[i - 1]["objective_weights_after"]);
      check(in, {step["task_cost"], by_class(step["component_costs"], classes),
                 from_planes(step["grad_cov_pred"], in.coverage.shape, in.classes),
                 from_planes(step["grad_bbox_pred"], in.boxes.shape, 4 * in.classes)});
    }
  }
  EXPECT_EQ(steps_checked, 9);
}

DNV2_RUN_ON_EVERY_SUBJECT(Losses);

}  // namespace
}  // namespace dnv2::conformance
