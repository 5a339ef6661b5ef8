#include <gmock/gmock.h>

#include <string>
#include <variant>

#include "spec/changes.h"
#include "spec/exported.h"
#include "spec/recorded.h"
#include "spec_fixture.h"
#include "support/errors.h"
#include "support/quality_loss.h"

namespace dnv2::spec {
namespace {

using ModernRecipe = SpecTest;

constexpr const char* kModern = "extensions.recipe=MODERN";

constexpr std::string_view kShortestModernText = R"(extensions { recipe: MODERN }
dataset_config {
  data_sources { tfrecords_path: "rec/*" image_directory_path: "data" }
  image_extension: "png"
  target_class_mapping { key: "crate" value: "crate" }
}
augmentation_config {
  preprocessing { output_image_width: 320 output_image_height: 240 output_image_channel: 3 }
}
model_config { arch: "resnet" use_batch_norm: true objective_set { bbox { scale: 35 offset: 0.5 } cov {} } }
training_config { batch_size_per_gpu: 4 num_epochs: 30 }
cost_function_config { target_classes { name: "crate" } }
evaluation_config {
  validation_period_during_training: 5 first_validation_epoch: 2
  minimum_detection_ground_truth_overlap { key: "crate" value: 0.5 }
  evaluation_box_config { key: "crate" value { maximum_height: 999 maximum_width: 999 } }
}
)";

TEST_F(ModernRecipe, NeedsNoneOfTheFieldsThatItBrings) {
  const Experiment experiment = load_experiment(save(kShortestModernText));
  EXPECT_EQ(experiment.training.loss, test::kQualityLoss);
  EXPECT_THAT(*experiment.model.head_prior, testing::FieldsAre(-4, 1, 0.01));
  EXPECT_EQ(std::get<WarmUpCosine>(experiment.training.learning_rate).max_learning_rate, 1e-3F);
  EXPECT_EQ(experiment.augmentation.spatial.translate_max_x, 24);
  EXPECT_EQ(experiment.augmentation.spatial.hflip_probability, 0.5);
  EXPECT_EQ(experiment.classes[0].clustering.algorithm, ClusteringAlgorithm::kNms);
  EXPECT_THAT(warnings(), AllOf(HasSubstr("MODERN recipe"), Not(HasSubstr("replaces"))));
}

TEST_F(ModernRecipe, ReplacesAndNamesTaosFields) {
  const Experiment experiment = load({kModern, "extensions.peak_learning_rate=2e-4"});
  EXPECT_EQ(experiment.deadzone_radius, 0);
  EXPECT_EQ(experiment.classes[0].ellipse.min_radius, 0.75);
  EXPECT_EQ(experiment.classes[0].cost.initial_weight, (PerObjective{1, 2}));
  EXPECT_EQ(experiment.training.adam.beta1, 0.9F);
  EXPECT_EQ(std::get<WarmUpCosine>(experiment.training.learning_rate).max_learning_rate, 2e-4F);
  EXPECT_THAT(warnings(),
              HasSubstr("peaks at 0.0002. It replaces these fields of the spec: zoom_min, "
                        "zoom_max, bbox_rasterizer_config, coverage_foreground_weight, "
                        "learning_rate, optimizer, objectives, each clustering_config"));
}

TEST_F(ModernRecipe, KeepsWhatDependsOnTheData) {
  const Experiment experiment =
      load({kModern, "augmentation_config.spatial_augmentation.vflip_probability=0.5",
            "postprocessing_config.target_class_config[drum].clustering_config="
            "{clustering_algorithm: NMS nms_iou_threshold: 0.6}"});
  EXPECT_EQ(experiment.augmentation.spatial.hflip_probability, 0);
  EXPECT_EQ(experiment.augmentation.spatial.vflip_probability, 0.5);
  EXPECT_EQ(experiment.classes[0].cost.class_weight, 2);
  EXPECT_EQ(experiment.training.regularizer.l2, 3e-9F);
  EXPECT_EQ(experiment.classes[0].clustering.nms_iou_threshold, 0.6F);
  EXPECT_EQ(experiment.classes[1].clustering.nms_iou_threshold, 0.4F);
}

TEST_F(ModernRecipe, IsRecordedAsOneLineAndExpandedForOtherPrograms) {
  const Experiment experiment = load_experiment(save(kShortestModernText));
  EXPECT_THAT(experiment.source.text, Not(HasSubstr("NMS")));
  EXPECT_THAT(implied_inference_spec(experiment.source.text, {320, 240}, 3), HasSubstr("NMS"));

  const Experiment for_tao = load_experiment(save(spec_for_tao(experiment, {320, 240})));
  EXPECT_EQ(for_tao.recipe, Recipe::kTao);
  EXPECT_EQ(for_tao.classes[0].clustering.nms_iou_threshold, 0.4F);
}

TEST_F(ModernRecipe, MistakesAreNamedWhereTheyAreWritten) {
  EXPECT_THAT(only_mistake(kShortestModernText, {"extensions.peak_learning_rate=0"}),
              AllOf(HasSubstr("peak_learning_rate"), HasSubstr("must be above 0")));
  EXPECT_THAT(only_mistake(kShortestModernText, {"extensions.accumulate_steps=5000"}),
              HasSubstr("at most 1024"));
  EXPECT_THAT(only_mistake(edited(kShortestModernText, "MODERN", "modern")),
              AllOf(StartsWith("s.txt:1"), HasSubstr("MODERN")));
  EXPECT_THAT(only_mistake(edited(kShortestModernText, R"(target_classes { name: "crate" })", "")),
              HasSubstr("target_classes: must be set"));
  EXPECT_THAT(only_mistake(kExperimentText, {"extensions.peak_learning_rate=1e-4"}),
              HasSubstr("has no effect: it belongs to recipe: MODERN"));
}

// Released models and checkpoints refer to version 1 of the recipe, so its settings must not
// change.
TEST_F(ModernRecipe, Version1NeverChanges) {
  for (const Overrides& version : {Overrides{}, Overrides{"extensions.recipe_version=1"}}) {
    const Experiment experiment = load_experiment(save(kShortestModernText), version);
    const SpatialAugmentation& warps = experiment.augmentation.spatial;
    EXPECT_EQ(warps.zooming, Zooming::kCentered);
    EXPECT_FLOAT_EQ(warps.zoom_min, 0.7788008F);
    EXPECT_FLOAT_EQ(warps.zoom_max, 1.2840254F);
    EXPECT_EQ(warps.translate_max_y, 24);
    EXPECT_EQ(experiment.training.loss, (LossSettings{LossKind::kQuality, 0.3F, 0.1F}));
    EXPECT_THAT(experiment.training.update, testing::FieldsAre(0, 0, 0, 0));
    EXPECT_EQ(experiment.augmentation.mosaic_epochs, 0);
    EXPECT_FALSE(experiment.augmentation.preprocessing.resizes_on_reading);
    EXPECT_THAT(experiment.training.adam, testing::FieldsAre(1e-8F, 0.9F, 0.999F));
    EXPECT_THAT(std::get<WarmUpCosine>(experiment.training.learning_rate),
                testing::FieldsAre(1e-3F, 0.05F, 0));
    EXPECT_THAT(*experiment.model.head_prior, testing::FieldsAre(-4, 1, 0.01));
    EXPECT_TRUE(experiment.evaluation.is_exact);

    const TargetClass& target = experiment.classes[0];
    EXPECT_EQ(target.cost.initial_weight, (PerObjective{1, 2}));
    EXPECT_THAT(target.ellipse, testing::FieldsAre(0.5, 0.5, 0.5, 0.5, 0.75, false));
    EXPECT_EQ(target.clustering.coverage_threshold, 0.01F);
    EXPECT_EQ(target.clustering.nms_iou_threshold, 0.4F);
  }
}

TEST_F(ModernRecipe, Version2NeverChanges) {
  Overrides overrides = {"extensions.recipe_version=2", "training_config.num_epochs=35"};
  const Experiment experiment = load_experiment(save(kShortestModernText), overrides);
  const Training& training = experiment.training;
  EXPECT_EQ(training.loss, test::kAlignedLoss);
  EXPECT_THAT(training.update,
              testing::FieldsAre(0.05F, 3.0F / experiment.classes.size(), 0.95F, 0.998F));
  EXPECT_THAT(std::get<WarmUpCosine>(training.learning_rate),
              testing::FieldsAre(5e-3F, 0.05F, 0.5F));
  EXPECT_TRUE(training.measures_last_statistics_fully);
  EXPECT_EQ(experiment.augmentation.mosaic_epochs, 31);
  EXPECT_FLOAT_EQ(experiment.augmentation.spatial.zoom_max, 1.2840254F);
  EXPECT_TRUE(experiment.augmentation.preprocessing.resizes_on_reading);
  EXPECT_THAT(*experiment.model.head_prior, testing::FieldsAre(-4.6F, 10.0F / 35, 0.01));
  EXPECT_EQ(experiment.classes[0].cost.initial_weight, (PerObjective{1, 2}));
  EXPECT_EQ(experiment.classes[0].clustering.nms_iou_threshold, 0.5F);

  for (const auto& [file, peak, backbone_rate] : {std::tuple{"", 5e-3F, 1.0F},
                                                  {"hf://lab/net", 5e-3F, 0.04F},
                                                  {"net.safetensors", 5e-3F, 0.04F},
                                                  {"detector.hdf5", 1e-3F, 1.0F}}) {
    if (*file != 0) overrides.push_back(fmt::format("model_config.pretrained_model_file={}", file));
    const Training tuned = load_experiment(save(kShortestModernText), overrides).training;
    EXPECT_EQ(std::get<WarmUpCosine>(tuned.learning_rate).max_learning_rate, peak) << file;
    EXPECT_THAT(tuned.layer_rates, testing::FieldsAre(backbone_rate, 1, 1)) << file;
  }
  overrides.emplace_back("extensions.fine_tuning=true");
  EXPECT_THAT(load_experiment(save(kShortestModernText), overrides).training.layer_rates,
              testing::FieldsAre(0.04F, 0.4F, 5));
}

TEST_F(ModernRecipe, AnUnknownVersionIsRefused) {
  for (const char* version : {"extensions.recipe_version=0", "extensions.recipe_version=99"}) {
    EXPECT_THAT(only_mistake(kShortestModernText, {version}), HasSubstr("is unknown"));
  }
  const auto refusal_of = [](const std::string& recorded) {
    return test::error_of<InputError>([&] { recorded_box_coding(recorded); });
  };
  EXPECT_THAT(refusal_of("extensions { recipe: MODERN recipe_version: 99 }"),
              HasSubstr("version 99"));
  EXPECT_THAT(refusal_of("model_config { objective_set {"), HasSubstr("damaged"));
}

TEST_F(ModernRecipe, AModelsVersionOutranksTheSpecs) {
  const auto path = save(edited(kExperimentText, "dataset_config",
                                "extensions { recipe: MODERN recipe_version: 2 } dataset_config"));
  const Experiment experiment =
      load_experiment(path, {}, Purpose::kEvaluate, {"extensions { recipe: MODERN }"});
  EXPECT_THAT(experiment.source.text, HasSubstr("recipe_version: 1"));
}

TEST_F(ModernRecipe, NamingVersion1ChangesNothingForAResume) {
  EXPECT_THAT(compare_specs("extensions { recipe: MODERN }",
                            "extensions { recipe: MODERN recipe_version: 1 }")
                  .lines,
              testing::IsEmpty());
}

}  // namespace
}  // namespace dnv2::spec
