#include "detect/targets/loss_mask.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <variant>
#include <vector>

#include "detect/targets/rasterizer.h"
#include "detect/vectors.h"
#include "spec/load.h"
#include "support/test_files.h"

namespace dnv2::detect {
namespace {

// Parses mask rules from the test vectors, renaming their "person" to the built-in "cyclist".
spec::LossMasks masks_from_text(const std::string& text) {
  std::string block = text;
  if (const auto at = block.find("person"); at != block.npos) block.replace(at, 6, "cyclist");
  return spec::load_builtin_experiment({"loss_mask_label_filter={" + block + "}"}).loss_masks;
}

void mask(const spec::Experiment& experiment, Size grid, MaskSources frame,
          std::span<device::CellTarget> targets) {
  frame.area = Box::covering(experiment.augmentation.preprocessing.output_size);
  const LossMasker masker(experiment, grid);
  std::vector<device::MaskedCells> masks;
  masker.add_masks(frame, masks);
  EXPECT_LE(std::ssize(masks), masker.most_masks(frame));
  apply_masks(masks, grid, targets);
}

std::vector<device::CellTarget> masked_targets(const nlohmann::json& vector, Size grid) {
  spec::Experiment experiment = test::rasterizer_experiment(vector);
  experiment.loss_masks = masks_from_text(vector["loss_mask_label_filter"]);
  const auto* by_name = std::get_if<spec::NameFilter>(&experiment.loss_masks.rules.at(0).filter);

  std::vector<LabelledBox> labels;
  std::vector<spec::MaskRegion> regions;
  for (const nlohmann::json& box : vector["boxes"]) {
    labels.push_back({test::class_index(experiment, box[0]), test::box_from(box, 1)});
    if (by_name && by_name->names.contains(box[0] == "person" ? "cyclist" : "car")) {
      regions.push_back({0, labels.back().box});
    }
  }
  std::vector<device::CellTarget> targets(experiment.classes.size() * grid.area());
  Rasterizer(experiment, grid).rasterize(labels, targets);
  mask(experiment, grid, {.weight = vector["source_weight"], .labels = labels, .regions = regions},
       targets);
  return targets;
}

TEST(LossMasker, MatchesTao) {
  const nlohmann::json vectors = test::read_json(test::data_path("vectors/rasterizer.json"));
  int cases = 0;
  for (const nlohmann::json& vector : vectors["cases"]) {
    if (!vector.contains("expected_loss_mask")) continue;
    ++cases;
    const Size grid{vector["grid_size"][0], vector["grid_size"][1]};
    const std::vector<device::CellTarget> targets = masked_targets(vector, grid);
    for (int i = 0; i < std::ssize(targets); ++i) {
      SCOPED_TRACE(testing::Message() << vector["name"] << ", target " << i);
      const auto& want = vector["expected_loss_mask"][i < grid.area() ? "car" : "person"];
      const int row = i / grid.width % grid.height;
      EXPECT_EQ(targets[i].coverage_mask, want["cov"][row][i % grid.width].get<float>());
      EXPECT_EQ(targets[i].box_mask, want["bbox"][row][i % grid.width].get<float>());
    }
  }
  EXPECT_EQ(cases, 2);
}

// Returns the coverage masks of one class, on a row of four cells of 16 pixels.
std::vector<float> row_of_masks(const spec::MaskRule& rule, const std::vector<LabelledBox>& labels,
                                const std::vector<spec::MaskRegion>& regions = {}) {
  const spec::Experiment experiment{.augmentation = {.preprocessing = {.output_size = {64, 16}}},
                                    .loss_masks = {.rules = {rule}}};
  std::vector<device::CellTarget> targets(4);
  mask(experiment, {4, 1}, {.labels = labels, .regions = regions}, targets);
  std::vector<float> masks;
  masks.reserve(targets.size());
  for (const device::CellTarget& cell : targets) masks.push_back(cell.coverage_mask);
  return masks;
}

TEST(LossMasker, SizesAreInclusiveAndWindowsStrict) {
  using testing::ElementsAre;
  const std::vector<LabelledBox> labels = {{0, {0, 0, 16, 16}}, {0, {32, 0, 64, 16}}};
  EXPECT_THAT(row_of_masks({spec::SizeFilter{.max_width = 16}, {0}}, labels),
              ElementsAre(0, 1, 1, 1));
  EXPECT_THAT(row_of_masks({spec::SizeFilter{.min_width = 32}, {0}}, labels),
              ElementsAre(1, 1, 0, 0));
  EXPECT_THAT(row_of_masks({spec::WindowFilter{{16, 1, 33, 9}}, {0}}, labels),
              ElementsAre(1, 1, 0, 0));
  EXPECT_THAT(row_of_masks({spec::WindowFilter{}, {0}}, labels), ElementsAre(0, 1, 0, 0));
  EXPECT_THAT(row_of_masks({spec::WindowFilter{}, {}}, labels), testing::Each(1));
}

TEST(LossMasker, ARegionMasksOnlyCellsWithASampleInIt) {
  const auto under = [](const Box& box) {
    return row_of_masks({spec::NameFilter{}, {0}}, {}, {{0, box}});
  };
  // Each 16-pixel cell is sampled at x = 1.6, 4.8, ... 14.4, so a box from 15 to 17 covers no
  // sample.
  EXPECT_THAT(under({15, 0, 17, 16}), testing::Each(1));
  EXPECT_THAT(under({14, 0, 18, 16}), testing::ElementsAre(0, 0, 1, 1));
  EXPECT_THAT(under({-1e30F, -1e30F, 1e30F, 1e30F}), testing::Each(0));
  EXPECT_THAT(under({70, 0, 90, 16}), testing::Each(1));
}

}  // namespace
}  // namespace dnv2::detect
