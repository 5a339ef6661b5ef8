#include "spec/changes.h"

#include <gmock/gmock.h>

namespace dnv2::spec {
namespace {

TEST(SpecChanges, AClassWeightAltersTheCostButNotTheMap) {
  const Changes changes =
      compare_specs("cost_function_config { target_classes { name: 'car' class_weight: 1 } }",
                    "cost_function_config { target_classes { name: 'car' class_weight: 4 } }");
  EXPECT_TRUE(changes.alters_cost);
  EXPECT_FALSE(changes.alters_map);
  EXPECT_THAT(changes.model_lines, testing::SizeIs(1));
}

TEST(SpecChanges, APathAltersNothingWhateverItIsCalled) {
  const Changes changes =
      compare_specs("dataset_config { data_sources { image_directory_path: 'data' } }",
                    "dataset_config { data_sources { image_directory_path: 'preprocessing' } }");
  EXPECT_THAT(changes.lines, testing::SizeIs(1));
  EXPECT_THAT(changes.model_lines, testing::IsEmpty());
  EXPECT_FALSE(changes.alters_cost || changes.alters_map || changes.alters_learning_rate);
}

TEST(SpecChanges, AFieldThatTheRecipeReplacesAltersNothing) {
  const std::string modern = "extensions { recipe: MODERN } cost_function_config {} ";
  EXPECT_FALSE(
      compare_specs(modern, modern + "bbox_rasterizer_config { deadzone_radius: 1 }").alters_cost);
}

}  // namespace
}  // namespace dnv2::spec
