// Each case breaks one rule of a valid spec, and must get one message.
#include <gmock/gmock.h>

#include <initializer_list>
#include <string>
#include <string_view>

#include "spec_fixture.h"

namespace dnv2::spec {
namespace {

class Rules : public SpecTest {
 protected:
  struct Case {
    Overrides overrides;  // paths relative to the block under test
    std::string_view message;
  };

  void expect_errors(std::string_view text, const std::string& block,
                     std::initializer_list<Case> cases) const {
    for (const Case& one : cases) {
      EXPECT_THAT(only_mistake(text, below(block, one.overrides)), HasSubstr(one.message));
    }
  }

  void expect_warnings(std::string_view text, const std::string& block,
                       std::initializer_list<Case> cases) const {
    for (const Case& one : cases) {
      const auto count = warning_count();
      const std::size_t start = warnings().size();
      try {
        check_spec(save(text), below(block, one.overrides));
      } catch (const InputError& refusal) {  // an ignored field is an error when --set gives it
        EXPECT_THAT(refusal.what(), AllOf(HasSubstr("has no effect"), HasSubstr(one.message)));
        continue;
      }
      EXPECT_THAT(warnings().substr(start), HasSubstr(one.message));
      EXPECT_EQ(warning_count(), count + 1) << warnings().substr(start);
    }
  }

 private:
  static Overrides below(const std::string& block, Overrides overrides) {
    for (std::string& assignment : overrides) assignment.insert(0, block);
    return overrides;
  }
};

TEST_F(Rules, AbsentBlocksAreListedWithoutTheirContents) {
  EXPECT_THAT(mistakes("random_seed: 1"),
              AllOf(StartsWith("8 mistakes:"), HasSubstr("s.txt: model_config: must be set")));
}

TEST_F(Rules, Dataset) {
  expect_errors(kExperimentText, "dataset_config.",
                {{{"data_sources=[]"}, "must be set"},
                 {{"data_sources[0].tfrecords_path="}, "must not be empty"},
                 {{"data_sources[0].source_weight=-1"}, "at least 0; found -1"},
                 {{"validation_fold=2147483648"}, "at most 2147483647"},
                 {{"validation_fold=4294967296"}, "fits 32 bits"},
                 {{"target_class_mapping[barrel]=drums"}, "remove this entry); did you mean drum?"},
                 {{"target_class_mapping[van]=vehicle"}, "those are drum, crate"}});
  expect_warnings(kExperimentText, "dataset_config.",
                  {{{"dataloader_mode=LEGACY"}, "has no effect"},
                   {{"target_class_mapping[barrel]=crate"}, R"(target class "drum", so its AP)"}});
}

TEST_F(Rules, Augmentation) {
  expect_errors(kExperimentText, "augmentation_config.preprocessing.",
                {{{"output_image_height=360"}, "use 352 or 368"},
                 {{"output_image_width=65536"}, "at most 16384"},
                 {{"output_image_channel=4"}, "1 for grey or 3 for RGB; found 4"},
                 {{"output_image_min=300"}, "output_image_max: must be set with"},
                 {{"crop_right=640", "crop_bottom=360"}, "crop_top + output_image_height = 368"},
                 {{"scale_width=nan"}, "finite"},
                 {{"scale_width=1e39"}, "finite"},
                 {{"min_bbox_width=-inf"}, "finite"}});
  expect_errors(kExperimentText, "augmentation_config.spatial_augmentation.",
                {{{"hflip_probability=50"}, "must be at least 0 and at most 1; found 50"},
                 {{"zoom_min=2"}, "2 is above zoom_max, which is 1.5"},
                 {{"zoom_max=0"}, "must be above 0"}});
  expect_warnings(
      kExperimentText, "augmentation_config.",
      {{{"spatial_augmentation.rotate_rad_max=30"}, "if it means degrees, write 0.524"},
       {{"preprocessing.output_image_channel=1", "color_augmentation.hue_rotation_max=25"},
        "has no effect: output_image_channel is 1"}});
}

TEST_F(Rules, Model) {
  expect_errors(kExperimentText, "model_config.",
                {{{"arch=resnet18"}, "must be one of resnet, vgg"},
                 {{"num_layers=20"}, "use one of 10, 18, 34"},
                 {{"arch=vgg"}, "s.txt:19: model_config.num_layers: vgg has no depth 18"},
                 {{"load_graph=true"}, "needs a pretrained_model_file"},
                 {{"freeze_blocks=0"}, "needs a pretrained_model_file"},
                 {{"freeze_pretrained_layers=true"}, "needs a pretrained_model_file"},
                 {{"objective_set.bbox={}"}, "scale: must be set, to a number above 0"},
                 {{"training_precision.backend_floatx=INVALID"}, "FLOAT32 or FLOAT16"}});
  expect_warnings(
      kExperimentText, "model_config.",
      {{{"dropout_rate=0.1"}, "has no effect"},
       {{"activation.activation_type=elu"}, "has no effect"},
       {{"pretrained_model_file=m", "use_batch_norm=false", "freeze_bn=true"},
        "no batch normalisation"},
       {{"arch=googlenet", "num_layers=22"}, "one depth"},
       {{"arch=googlenet", "use_pooling=true"}, "only resnet and vgg"},
       {{"pretrained_model_file=m", "freeze_blocks=[4, 5, 1.5]"}, "no block 5, only 0 to 4"}});
}

TEST_F(Rules, Cost) {
  expect_errors(kExperimentText, "cost_function_config.",
                {{{"target_classes[0].name="}, "must not be empty"},
                 {{"target_classes[0].class_weight=0"}, "above 0"},
                 {{"target_classes[0].coverage_foreground_weight=1"}, "below 1"},
                 {{"target_classes[0].objectives[0].name=box"}, "one of cov, bbox"},
                 {{"target_classes[0].objectives[0].name=cov"}, "found 2 and 0"},
                 {{"target_classes[1].objectives[0].initial_weight=0",
                   "target_classes[1].objectives[1].initial_weight=0"},
                  "one initial_weight"},
                 {{"target_classes[1].objectives[0].weight_target=0"}, "one weight_target"},
                 {{"enable_autoweighting=true", "min_objective_weight=2"}, "2 is above max_"},
                 {{"target_classes[2]={name: Drum class_weight: 1 coverage_foreground_weight: 0.5 "
                   "objectives [{name: cov initial_weight: 1 weight_target: 1}, {name: bbox}]}"},
                  R"("Drum" is listed twice, once as "drum")"}});
}

TEST_F(Rules, Training) {
  expect_errors(
      kExperimentText, "training_config.",
      {{{"learning_rate={}"}, "soft_start_annealing_schedule or early_stopping_annealing_sch"},
       {{"learning_rate.soft_start_annealing_schedule.soft_start=0.8"}, "above annealing"},
       {{"learning_rate.soft_start_annealing_schedule.annealing=0.99999999999"}, "below 1"},
       {{"learning_rate={early_stopping_annealing_schedule {"
         "min_learning_rate: 1 max_learning_rate: 2 patience_steps: 41}}"},
        "(5) to num_epochs (40); found 41"},
       {{"optimizer={}"}, "adam: must be set"},
       {{"optimizer.adam.beta2=1"}, "below 1"},
       {{"cost_scaling.increment=0"}, "above 0"}});
  expect_warnings(
      kExperimentText, "training_config.",
      {{{"regularizer={weight: 1}"}, "has no type"},
       {{"visualizer={enabled: true infrequent_logging_frequency: 41}"}, "longer than the run"},
       {{"visualizer.clearml_config={}"}, "nothing is sent to ClearML"},
       {{"visualizer.target_class_config[drun]={}"}, "did you mean drum?"}});
}

TEST_F(Rules, EveryTableNeedsEveryClass) {
  const std::string_view missing = R"(has no entry for the target class "drum")";
  expect_errors(
      kExperimentText, "",
      {{{"bbox_rasterizer_config.target_class_config="
         "{key: crate value {cov_radius_x: 1 cov_radius_y: 1 bbox_min_radius: 1}}"},
        missing},
       {{"postprocessing_config.target_class_config={key: crate}"}, missing},
       {{"evaluation_config.minimum_detection_ground_truth_overlap={key: crate}"}, missing},
       {{"evaluation_config.evaluation_box_config="
         "{key: crate value {maximum_height: 1 maximum_width: 1}}"},
        missing}});
}

TEST_F(Rules, Evaluation) {
  const std::string clustering =
      "postprocessing_config.target_class_config[drum].clustering_config.";
  expect_errors(kExperimentText, clustering,
                {{{"dbscan_eps=2"}, "from 0 to 1"}, {{"dbscan_eps=-1"}, "at least 0"}});
  expect_warnings(kExperimentText, clustering, {{{"dbscan_eps=0"}, "only identical boxes"}});
  expect_errors(kExperimentText, "evaluation_config.",
                {{{"first_validation_epoch=0"}, "at least 1"},
                 {{"minimum_detection_ground_truth_overlap[drum]=50"}, "at most 1"},
                 {{"evaluation_box_config[drum].minimum_height=31"}, "above maximum_height"}});
}

TEST_F(Rules, LossMasks) {
  expect_errors(
      kExperimentText, "loss_mask_label_filter.objective_label_filter_configs[0].",
      {{{"label_filter={}"}, "source_class_label_filter must be set"},
       {{"label_filter.bbox_dimensions_label_filter={min_width: 5 max_width: 5}"}, "below max_w"},
       {{"label_filter.bbox_crop_label_filter={crop_top: 9 crop_bottom: 5}"}, "below crop_bottom"},
       {{"label_filter.bbox_crop_label_filter={}", "target_class_names=barrel"}, "not among"},
       {{"label_filter.bbox_crop_label_filter={}", "objective_names=box"}, "one of cov, bbox"}});
}

TEST_F(Rules, Convert) {
  EXPECT_THAT(only_mistake(R"(image_directory_path: "")"), HasSubstr("or coco_config must be set"));
  expect_errors(kKittiText, "kitti_config.",
                {{{"partition_mode="}, "one of random, sequence"},
                 {{"num_partitions=3"}, "must be 2"},
                 {{"val_split=101"}, "at most 100"},
                 {{"partition_mode=sequence"}, "kitti_sequence_to_frames_file: must be set"}});
  expect_errors(kCocoText, "coco_config.",
                {{{"img_dir_names=val"}, "lists 1, but num_partitions is 2"},
                 {{"annotation_files[2]=c"}, "lists 3"},
                 {{"num_shards=[1, 2, 3]"}, "lists 3"}});
  expect_errors(kKittiText, "sample_modifier_config.",
                {{{"dominant_target_classes=car"}, "not among the values"},
                 {{"filter_samples_containing_only=car"}, "not among the values"}});
  expect_warnings(kKittiText, "",
                  {{{"image_directory_path=elsewhere"}, "has no effect"},
                   {{"target_class_mapping[van]=car"}, "has no effect"},
                   {{"kitti_config.point_clouds_dir=velodyne"}, "has no effect"}});
}

TEST_F(Rules, Inference) {
  expect_errors(kInferenceText, "inferencer_config.",
                {{{"batch_size=0"}, "at least 1"},
                 {{"image_channels=2"}, "1 for grey or 3"},
                 {{"target_classes=[]"}, "must be set"},
                 {{"target_classes[2]=drum"}, "listed twice"},
                 {{"target_classes[2]=tub"}, R"("tub", and none for "default")"},
                 {{"tensorrt_config={parser: UFF}"}, "uff_model: must be set"},
                 {{"tensorrt_config={trt_engine: e calibrator_config {}}"}, "calibration_cache"}});
  expect_errors(kInferenceText, "bbox_handler_config.",
                {{{"postproc_classes=drums"}, "did you mean drum?"},
                 {{"classwise_bbox_handler_config[drum].confidence_model=max"}, "aggregate_cov"},
                 {{"classwise_bbox_handler_config[drum].bbox_color.R=256"}, "at most 255"},
                 {{"classwise_bbox_handler_config[default].bbox_color.R=9"}, "name the class"}});
  expect_warnings(edited(kInferenceText, R"(key: "drum")", R"(key: "default")"),
                  "bbox_handler_config.classwise_bbox_handler_config",
                  {{{"[crate].confidence_threshold=0.8"}, "dbscan_confidence_threshold"},
                   {{"[default].output_map=x"}, "keep their names"}});
  expect_warnings(kInferenceText, "", {{{"inferencer_config.tlt_config={}"}, "will need -m"}});
}

TEST_F(Rules, WarnsAboutData) {
  expect_warnings(
      kExperimentText, "dataset_config.",
      {{{"data_sources[1]={tfrecords_path: 'rec/*' image_directory_path: a}"}, "count twice"},
       {{"data_sources[0].tfrecords_path=~/rec/*"}, "only a shell would expand the ~"},
       {{"data_sources[0].tfrecords_path=$DATA/rec/*"}, "only a shell would expand the $"},
       {{"data_sources[0].image_directory_path=C:/data"}, "looks like a Windows path"},
       {{R"(data_sources[0].image_directory_path=data\images)"}, "looks like a Windows path"},
       {{R"(data_sources[0].image_directory_path="data\train")"}, "a backslash starts an escape"},
       {{"data_sources[0].image_directory_path=my\u00a0data"}, "non-breaking space"},
       {{"target_class_mapping['tub ']=drum"}, "starts or ends with a space"}});
  expect_warnings(edited(kExperimentText, "validation_fold: 0", ""), "dataset_config.",
                  {{{"validation_data_source={tfrecords_path: 'rec/*' image_directory_path: a}"},
                    "is the training data"}});
  expect_warnings(kKittiText, "kitti_config.", {{{"val_split=0.2"}, "for 20%, write 20"}});
}

TEST_F(Rules, WarnsAboutAugmentation) {
  expect_warnings(kExperimentText, "augmentation_config.",
                  {{{"preprocessing.scale_width=50"}, "a factor, not a percentage"},
                   {{"preprocessing.min_bbox_height=400"}, "every box is dropped"},
                   {{"spatial_augmentation.zoom_max=120"}, "a factor, not a percentage"},
                   {{"spatial_augmentation.vflip_probability=1"}, "mirrors every image"},
                   {{"spatial_augmentation.translate_max_x=0.1"}, "shifts nothing"},
                   {{"spatial_augmentation.translate_max_y=368"}, "shifted out of it"},
                   {{"spatial_augmentation.rotate_rad_max=5"}, "degrees, write 0.0873"},
                   {{"spatial_augmentation.rotate_probability=0.5"}, "rotate_rad_max is not set"},
                   {{"color_augmentation.hue_rotation_max=0.1"}, "is in degrees"}});
}

TEST_F(Rules, WarnsAboutLearning) {
  expect_warnings(
      kExperimentText, "",
      {{{"model_config.use_batch_norm=false"}, "learns poorly without it"},
       {{"model_config.freeze_bn=true"}, "never measured"},
       {{"bbox_rasterizer_config.target_class_config[drum].cov_center_y=0"}, "on a box's edge"},
       {{"cost_function_config.target_classes[0].objectives[0].initial_weight=0"},
        R"("bbox" does not learn)"}});
  expect_warnings(kExperimentText, "training_config.learning_rate.soft_start_annealing_schedule.",
                  {{{"max_learning_rate=5e4"}, "probably diverge"},
                   {{"min_learning_rate=5e-9", "max_learning_rate=5e-8"}, "learn nothing"},
                   {{"min_learning_rate=5e-3"}, "are they swapped?"}});
  expect_warnings(kExperimentText, "training_config.",
                  {{{"regularizer={type: L1 weight: 0.01}"}, "drives weights to 0"},
                   {{"optimizer.adam.epsilon=1e8"}, "smothers"},
                   {{"optimizer.adam.beta1=0.999"}, "are they swapped?"},
                   {{"num_epochs=010"}, "octal"}});
  expect_warnings(kExperimentText, "evaluation_config.",
                  {{{"first_validation_epoch=99"}, "99 is past num_epochs"}});
  expect_warnings(
      edited(edited(kExperimentText, "soft_start_annealing", "early_stopping_annealing"),
             "soft_start: 0.1 annealing: 0.7", "patience_steps: 5"),
      "training_config.learning_rate.early_stopping_annealing_schedule.",
      {{{"soft_start_epochs=41"}, "never reaches"}, {{"max_learning_rate=1"}, "diverge"}});
}

TEST_F(Rules, WarnsAboutThresholds) {
  expect_warnings(kExperimentText,
                  "postprocessing_config.target_class_config[drum].clustering_config.",
                  {{{"coverage_threshold=1"}, "no cell passes"},
                   {{"dbscan_eps=1"}, "all boxes merge"},
                   {{"minimum_bounding_box_height=368"}, "nothing is detected"},
                   {{"clustering_algorithm=NMS", "nms_confidence_threshold=1"}, "no box passes"}});
  expect_warnings(kExperimentText, "evaluation_config.",
                  {{{"minimum_detection_ground_truth_overlap[drum]=0"}, "any box anywhere"},
                   {{"minimum_detection_ground_truth_overlap[drum]=1"}, "only an exact copy"},
                   {{"evaluation_box_config[drum]={minimum_width: 700 maximum_width: 9999 "
                     "maximum_height: 9999}"},
                    "no box is scored"}});
  expect_warnings(
      kInferenceText, "bbox_handler_config.classwise_bbox_handler_config[drum].",
      {{{"clustering_config={clustering_algorithm: NMS nms_iou_threshold: 50}"}, "is a fraction"},
       {{"confidence_model=mean_cov", "clustering_config.dbscan_confidence_threshold=4"},
        "nothing passes 4"}});
}

TEST_F(Rules, UnusualButPlausibleValuesPassInSilence) {
  load({"dataset_config.data_sources[0].image_directory_path=/données/my $run/~old",
        R"(dataset_config.data_sources[0].tfrecords_path=set\[1]/*)",
        "dataset_config.target_class_mapping[$(x)]=drum",
        "augmentation_config.spatial_augmentation.rotate_rad_max=3.1416",
        "training_config.learning_rate.soft_start_annealing_schedule.max_learning_rate=0.01",
        "training_config.regularizer.weight=5e-4", "model_config.use_batch_norm=false",
        "model_config.pretrained_model_file=hf://timm/resnet18.a1_in1k"});
  EXPECT_EQ(warnings(), "");
}

}  // namespace
}  // namespace dnv2::spec
