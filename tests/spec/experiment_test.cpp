#include <gmock/gmock.h>

#include <string>
#include <utility>

#include "spec_fixture.h"

namespace dnv2::spec {
namespace {

using ExperimentSpec = SpecTest;
using testing::FieldsAre;

TEST_F(ExperimentSpec, GathersEachClassFromItsTables) {
  const std::string clustering =
      "postprocessing_config.target_class_config[drum].clustering_config";
  const Experiment spec = load(
      {clustering + "={clustering_algorithm: HYBRID coverage_threshold: 0.1 dbscan_eps: 0.2 "
                    "minimum_bounding_box_height: 4 dbscan_min_samples: 3 nms_iou_threshold: 0.5 "
                    "dbscan_confidence_threshold: 6 nms_confidence_threshold: 0.4}",
       "training_config.visualizer.target_class_config[drum].coverage_threshold=0.25"});
  ASSERT_EQ(spec.classes.size(), 2);
  EXPECT_THAT(spec.classes[0],
              FieldsAre("drum", FieldsAre(2, 0.05F, FieldsAre(1, 10), FieldsAre(3, 9)),
                        FieldsAre(0.1F, 0.2F, 0.3F, 0.4F, 0.5F, true),
                        FieldsAre(ClusteringAlgorithm::kHybrid, 0.1F, 4, 0.2F, 3, 6, 0.4F, 0.5F),
                        FieldsAre(0.6F, Size{2, 1}, Size{40, 30}), 0.25F));
  EXPECT_EQ(spec.classes[1].name, "crate");
  EXPECT_THAT(spec.classes[1].cost.initial_weight, FieldsAre(4, 6));
  EXPECT_THAT(spec.dataset.class_mapping, ElementsAre(Pair("barrel", 0), Pair("crate", 1)));
}

TEST_F(ExperimentSpec, FillsInDefaults) {
  const Experiment spec = load();
  EXPECT_EQ(spec.dataset.validation_fold, 0);
  EXPECT_THAT(spec.augmentation.preprocessing,
              FieldsAre(Size{640, 368}, 3, false, testing::Eq(std::nullopt), 0, 0, 1, 1, 2, 3,
                        testing::Eq(std::nullopt), false, false));
  EXPECT_EQ(spec.augmentation.spatial.rotate_probability, 1);
  EXPECT_EQ(spec.model.num_layers, 18);
  EXPECT_EQ(spec.classes[0].clustering.dbscan_min_samples, 1);
  EXPECT_EQ(spec.deadzone_radius, 0.67F);
  EXPECT_THAT(
      spec.training,
      FieldsAre(8, 40, 10,
                testing::VariantWith<SoftStartAnnealing>(FieldsAre(5e-6F, 5e-4F, 0.1F, 0.7F)),
                FieldsAre(1, 1, 1), Regularizer{.l2 = 3e-9F}, FieldsAre(1e-7F, 0.8F, 0.99F),
                FieldsAre(0, 0, 0, 0), false, FieldsAre(false, 20, 0.005, 1),
                FieldsAre(false, 0, 10, 1), false, LossSettings{}, 1));
  EXPECT_THAT(spec.evaluation, FieldsAre(5, 2, AveragePrecisionMode::kSample, false));
  EXPECT_EQ(warnings(), "");
}

TEST_F(ExperimentSpec, CarriesTheAugmentationOver) {
  const Experiment spec = load({R"(augmentation_config={
      preprocessing { output_image_width: 64 output_image_height: 32 output_image_channel: 3
        crop_left: 5 crop_right: 69 crop_top: 6 crop_bottom: 38 scale_width: 2 scale_height: 4 }
      spatial_augmentation { hflip_probability: 0.5 vflip_probability: 0.25 zoom_min: 1 zoom_max: 2
        translate_max_x: 3 translate_max_y: 4 rotate_rad_max: 0.75 rotate_probability: 0 }
      color_augmentation { color_shift_stddev: 0.1 hue_rotation_max: 25 saturation_shift_max: 0.2
        contrast_scale_max: 0.3 contrast_center: 0.5 } })"});
  const auto matches = FieldsAre(FieldsAre(Size{64, 32}, 3, false, testing::Eq(std::nullopt), 5, 6,
                                           2, 4, 0, 0, testing::Eq(std::nullopt), false, false),
                                 FieldsAre(0.5F, 0.25F, 1, 2, 3, 4, 0.75F, 0, Zooming::kAnywhere),
                                 FieldsAre(0.1F, 25, 0.2F, 0.3F, 0.5F), 0);
  EXPECT_THAT(spec.augmentation, matches);
  EXPECT_THAT(load_experiment(save(spec.source.text)).augmentation, matches);
}

TEST_F(ExperimentSpec, TakesAnyUnsignedSeedAndADottedExtension) {
  const Experiment spec = load({"random_seed=4294967295", "dataset_config.image_extension=.jpg"});
  EXPECT_EQ(spec.random_seed, 4294967295U);
  EXPECT_EQ(spec.dataset.image_extension, "jpg");
}

TEST_F(ExperimentSpec, ClassNamesMatchInAnyLetterCase) {
  std::string text = edited(kExperimentText, R"(key: "barrel")", R"(key: "Barrel")");
  text = edited(text, R"(name: "drum")", R"(name: "DRUM")");
  const Experiment spec = load_experiment(save(text));
  EXPECT_EQ(spec.classes[0].name, "DRUM");
  EXPECT_EQ(spec.classes[0].evaluation.minimum_overlap, 0.6F);
  EXPECT_EQ(spec.dataset.class_mapping.at("barrel"), 0);
  EXPECT_EQ(warning_count(), 1);
  EXPECT_THAT(warnings(), AllOf(HasSubstr("s.txt:6: "), HasSubstr(R"(is read as "barrel")")));

  EXPECT_THAT(only_mistake(text + R"(dataset_config {
                  target_class_mapping { key: "barrel" value: "crate" } })"),
              HasSubstr("letter case is ignored, so remove one"));
  EXPECT_THAT(only_mistake(text + R"(evaluation_config {
                  minimum_detection_ground_truth_overlap { key: "Drum" value: 0.1 } })"),
              HasSubstr("listed twice"));
}

TEST_F(ExperimentSpec, AFractionOfSamplesIsReadAsOneWithOneWarning) {
  std::string text = edited(kExperimentText, "eps: 0.2", "eps: 0.2 dbscan_min_samples: 0.07");
  text = edited(text, "eps: 0.3", "eps: 0.3 dbscan_min_samples: 0.0500000007451");
  EXPECT_EQ(load_experiment(save(text)).classes[1].clustering.dbscan_min_samples, 1);
  EXPECT_EQ(warning_count(), 1);
  EXPECT_THAT(warnings(), AllOf(HasSubstr("s.txt:46: "), HasSubstr("read as 1 (and 1 more")));
}

TEST_F(ExperimentSpec, AutoWeightingWithoutBoundsDoesNotClampToZero) {
  EXPECT_THAT(load({"cost_function_config.enable_autoweighting=true"}).auto_weighting,
              FieldsAre(true, 0, 1));
  EXPECT_THAT(warnings(), HasSubstr("max_objective_weight: is taken as 1"));
}

TEST_F(ExperimentSpec, LocatesAnAbsentFieldAtItsBlock) {
  const Source source = load().source;
  EXPECT_EQ(source.locate("model_config.arch").line, 20);
  EXPECT_EQ(source.locate("model_config.training_precision.backend_floatx").line, 19);
  EXPECT_EQ(source.locate("cost_function_config.target_classes[1].name").line, 36);
  EXPECT_EQ(source.locate("bbox_rasterizer_config.target_class_config[drum].cov_center_x").line,
            42);
  EXPECT_EQ(source.locate("extensions").text(), source.file);
}

TEST_F(ExperimentSpec, ASecretReachesNeitherTextNorMessages) {
  const std::string text =
      edited(kExperimentText, "num_epochs: 40",
             R"(num_epochs: 40 visualizer { wandb_config { key: "s3cret" } })");
  const std::string set = "training_config.visualizer.wandb_config.key=";
  EXPECT_THAT(load_experiment(save(text)).source.text, Not(HasSubstr("s3cret")));
  EXPECT_THAT(mistakes(kExperimentText, {set + "s3cret"}), Not(HasSubstr("s3cret")));
  EXPECT_THAT(mistakes(edited(text, R"("s3cret")", "s3cret")), Not(HasSubstr("s3cret")));
  EXPECT_THAT(mistakes(kExperimentText, {set + "'s3cret"}), Not(HasSubstr("s3cret")));
  EXPECT_THAT(warnings(), AllOf(HasSubstr("Weights & Biases"), Not(HasSubstr("s3cret"))));
}

TEST_F(ExperimentSpec, OnlyEvaluationNeedsValidationData) {
  const auto path = save(edited(kExperimentText, "validation_fold: 0", ""));
  EXPECT_FALSE(load_experiment(path).dataset.has_validation());
  EXPECT_THAT(test::error_of([&] { load_experiment(path, {}, Purpose::kEvaluate); }),
              HasSubstr("s.txt:2: dataset_config: evaluation needs validation_fold"));
}

TEST_F(ExperimentSpec, SomeBackbonesDecideOnBatchNormsThemselves) {
  const auto without = save(edited(kExperimentText, "use_batch_norm: true", ""));
  EXPECT_TRUE(load_experiment(without, {"model_config.arch=efficientnet_b0"}).model.use_batch_norm);
  EXPECT_FALSE(load({"model_config.arch=squeezenet"}).model.use_batch_norm);
}

TEST_F(ExperimentSpec, SideLengthsComeInPairsAndDisplaceAutoResize) {
  EXPECT_FALSE(
      load_with("preprocessing", "output_image_max: 640").augmentation.preprocessing.resize_to);
  EXPECT_THAT(warnings(), HasSubstr("output_image_max: has no effect"));

  const Preprocessing both =
      load_with("preprocessing",
                "output_image_min: 368 output_image_max: 640 enable_auto_resize: true")
          .augmentation.preprocessing;
  EXPECT_EQ(both.resize_to.value_or(SideLengths{}).longer, 640);
  EXPECT_FALSE(both.auto_resize);
  EXPECT_THAT(warnings(), HasSubstr("enable_auto_resize: has no effect"));
}

TEST_F(ExperimentSpec, EachLoggingServiceGetsOneNoticeWithTheWayToImportEvents) {
  load_with("training_config",
            "visualizer { wandb_config { project: 'a' name: 'b' } clearml_config { task: 'c' } }");
  EXPECT_EQ(warning_count(), 2);
  EXPECT_THAT(warnings(), AllOf(HasSubstr("Biases; docs/monitoring.md"),
                                HasSubstr("ClearML; docs/monitoring.md")));
}

TEST_F(ExperimentSpec, HarmlessValuesOfSuchFieldsPassInSilence) {
  load({"dataset_config.data_sources[0].source_weight=1", "dataset_config.sampling_mode=UNIFORM",
        "dataset_config.dataloader_mode=MULTISOURCE", "model_config.dropout_rate=0",
        "model_config.activation.activation_type=relu", "loss_mask_label_filter={}",
        "training_config.enable_qat=false", "extensions={}"});
  EXPECT_EQ(warnings(), "");
}

}  // namespace
}  // namespace dnv2::spec
