#include "detect/targets/rasterizer.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "detect/vectors.h"
#include "support/errors.h"
#include "support/test_files.h"

namespace dnv2::detect {
namespace {

void expect_targets(std::span<const device::CellTarget> targets, Size grid,
                    const nlohmann::json& want) {
  for (int row = 0; row < grid.height; ++row) {
    for (int column = 0; column < grid.width; ++column) {
      SCOPED_TRACE(testing::Message() << "row " << row << ", column " << column);
      const device::CellTarget& got = targets[row * grid.width + column];
      EXPECT_EQ(got.coverage, want["cov"][row][column].get<float>());
      EXPECT_NEAR(got.box_weight, want["cov_norm"][row][column], 1e-5);
      for (int edge = 0; edge < 4; ++edge) {
        EXPECT_NEAR(got.box[edge], want["bbox"][edge][row][column], 1e-5);
      }
    }
  }
}

TEST(Rasterizer, MatchesTao) {
  const nlohmann::json cases = test::read_json(test::data_path("vectors/rasterizer.json"))["cases"];
  ASSERT_EQ(cases.size(), 16);
  for (const nlohmann::json& vector : cases) {
    SCOPED_TRACE(vector["name"].dump());
    const spec::Experiment experiment = test::rasterizer_experiment(vector);
    const Size grid{vector["grid_size"][0], vector["grid_size"][1]};
    std::vector<LabelledBox> boxes;
    for (const nlohmann::json& box : vector["boxes"]) {
      boxes.push_back({test::class_index(experiment, box[0]), test::box_from(box, 1)});
    }

    // The loader reuses its buffers, so this one starts dirty.
    std::vector<device::CellTarget> targets(experiment.classes.size() * grid.area(),
                                            {1, 1, {1, 1, 1, 1}});
    Rasterizer(experiment, grid).rasterize(boxes, targets);

    for (const auto& [name, want] : vector["expected"].items()) {
      expect_targets(std::span(targets).subspan(test::class_index(experiment, name) * grid.area()),
                     grid, want);
    }
  }
}

TEST(Rasterizer, StaysInTheGridForBoxesOfAnySizeAndPlace) {
  spec::Experiment experiment{.classes = {{.name = "car"}}};
  experiment.augmentation.preprocessing.output_size = {64, 32};
  const Rasterizer rasterizer(experiment, {4, 2});
  std::vector<device::CellTarget> targets(8);
  const auto coverage_is = [](float value) {
    return testing::Each(testing::Field(&device::CellTarget::coverage, value));
  };

  rasterizer.rasterize({{{0, {-1e12F, -1e12F, 1e12F, 1e12F}}}}, targets);
  EXPECT_THAT(targets, coverage_is(1));
  rasterizer.rasterize({{{0, {1e12F, 0, 1e12F, 0}}, {0, {-900, -900, -800, -800}}}}, targets);
  EXPECT_THAT(targets, coverage_is(0));
}

TEST(Rasterizer, NeedNotLengthenAThinBoxToWidenIt) {
  const auto covered_rows = [](bool keeps_shape) {
    spec::Experiment experiment{.classes = {{.ellipse = {.keeps_shape = keeps_shape}}}};
    experiment.augmentation.preprocessing.output_size = {16, 320};
    std::vector<device::CellTarget> targets(20);
    Rasterizer(experiment, {1, 20}).rasterize({{{0, {6, 128, 10, 192}}}}, targets);
    return std::ranges::count_if(targets, [](const auto& cell) { return cell.coverage > 0; });
  };
  EXPECT_EQ(covered_rows(true), 20);
  EXPECT_EQ(covered_rows(false), 4);
}

TEST(Rasterizer, RefusesABufferOfTheWrongSize) {
  const Rasterizer rasterizer({.classes = {{.name = "car"}}}, {4, 2});
  std::vector<device::CellTarget> targets(7);
  EXPECT_THAT(test::error_of([&] { rasterizer.rasterize({}, targets); }),
              testing::HasSubstr("need 8 targets, not 7"));
}

}  // namespace
}  // namespace dnv2::detect
