#include <gmock/gmock.h>

#include <string>
#include <utility>

#include "spec_fixture.h"

namespace dnv2::spec {
namespace {

using Set = SpecTest;

TEST_F(Set, ReplacesValuesOfEveryTypeInOrder) {
  const Experiment spec =
      load({"training_config.num_epochs=4", "training_config.num_epochs = 5",
            "training_config.regularizer.type=L1", "training_config.regularizer.weight=1e-5",
            "training_config.visualizer.enabled=true", R"(dataset_config.image_extension="jpg")",
            R"(model_config.pretrained_model_file=my/dir \x#1,{é}="a".hdf5)"});
  EXPECT_EQ(spec.training.num_epochs, 5);
  EXPECT_EQ(spec.training.regularizer, (Regularizer{.l1 = 1e-5F}));
  EXPECT_TRUE(spec.training.visualizer.enabled);
  EXPECT_EQ(spec.dataset.image_extension, "jpg");
  EXPECT_EQ(spec.model.pretrained_model_file, R"(my/dir \x#1,{é}="a".hdf5)");
  EXPECT_EQ(warnings(), "");
  EXPECT_EQ(load_experiment(save(spec.source.text)).model.pretrained_model_file,
            spec.model.pretrained_model_file);
}

TEST_F(Set, EmptiesText) {
  const std::string field = "model_config.pretrained_model_file=";
  EXPECT_EQ(load({field + "m.hdf5", field}).model.pretrained_model_file, "");
}

TEST_F(Set, ReachesListsByIndexOrReplacesThem) {
  const Experiment spec =
      load({"dataset_config.data_sources[0].tfrecords_path=new/*",
            "dataset_config.data_sources[1]={ tfrecords_path: b/* image_directory_path: 'b' }",
            "model_config.pretrained_model_file=m.hdf5", "model_config.freeze_blocks=4",
            "model_config.freeze_blocks=[0, 1]", "model_config.freeze_blocks[0]=2",
            "model_config.freeze_blocks[2]=3"});
  ASSERT_EQ(spec.dataset.sources.size(), 2);
  EXPECT_EQ(spec.dataset.sources[0].tfrecords_path, "new/*");
  EXPECT_EQ(spec.dataset.sources[0].tfrecords_location.text(),
            "--set dataset_config.data_sources[0].tfrecords_path");
  EXPECT_EQ(spec.dataset.sources[0].image_directory_location.line, 3);
  EXPECT_EQ(spec.dataset.sources[1].tfrecords_path, "b/*");
  EXPECT_THAT(spec.model.freeze_blocks, ElementsAre(2, 1, 3));
}

TEST_F(Set, ReachesMapsByKey) {
  const Experiment spec =
      load({R"(dataset_config.target_class_mapping["oil can.2"]=drum)",
            "evaluation_config.minimum_detection_ground_truth_overlap[Drum]=0.25",
            "bbox_rasterizer_config.target_class_config.drum.value.cov_center_x=0.75",
            "evaluation_config.evaluation_box_config[drum]={maximum_height: 7 maximum_width: 8}"});
  EXPECT_EQ(spec.dataset.class_mapping.at("oil can.2"), 0);
  const TargetClass& drum = spec.classes[0];
  EXPECT_EQ(drum.evaluation.minimum_overlap, 0.25F);
  EXPECT_EQ(drum.ellipse.center_x, 0.75F);
  EXPECT_EQ(drum.ellipse.center_y, 0.2F);
  EXPECT_EQ(drum.evaluation.minimum_size, (Size{0, 0}));
  EXPECT_EQ(drum.evaluation.maximum_size, (Size{8, 7}));
  EXPECT_EQ(warnings(), "");
}

TEST_F(Set, ReplacesAWholeBlockOrChoice) {
  const Experiment spec = load(
      {"training_config.regularizer={}",
       "dataset_config.validation_data_source={tfrecords_path: 'v*' image_directory_path: 'v'}"});
  EXPECT_EQ(spec.training.regularizer, Regularizer{});
  EXPECT_FALSE(spec.dataset.validation_fold);
  EXPECT_EQ(spec.dataset.validation_source->tfrecords_path, "v*");
  EXPECT_EQ(warnings(), "");
}

TEST_F(Set, AppliesToTheBuiltinSpec) {
  EXPECT_EQ(load_builtin_experiment({"training_config.num_epochs=3"}).training.num_epochs, 3);
}

TEST_F(Set, AMistakeIsLocatedAtTheFlag) {
  const std::pair<std::string, std::string_view> cases[] = {
      {"training_config.num_epoch=5", "did you mean num_epochs?"},
      {"num_epochs=5", "it belongs in training_config"},
      {"training_config.num_epochs", "expected PATH=VALUE"},
      {"training_config..num_epochs=5", "expected PATH=VALUE"},
      {"dataset_config.data_sources[0=5", "expected PATH=VALUE"},
      {"=5", "expected PATH=VALUE"},
      {"training_config.num_epochs=", "found no value"},
      {"training_config.num_epochs=five", "found five"},
      {"training_config.num_epochs=0", "must be at least 1; found 0"},
      {"model_config.pretrained_model_file='m.hdf5", "expected text in quotes"},
      {"training_config.num_epochs.x=5", "not a block"},
      {"training_config.regularizer=L1", "expected a block"},
      {"training_config.regularizer={type: L1", "never closed"},
      {"dataset_config.data_sources[2].tfrecords_path=x", "a list of 1"},
      {"dataset_config.data_sources.tfrecords_path=x", "give an index"},
      {"dataset_config.data_sources[0]=x", "expected a block"},
      {"model_config.freeze_blocks[0].x=1", "not a list of blocks"},
      {"model_config.freeze_blocks[0]=x", "expected a number"},
  };
  for (const auto& [assignment, message] : cases) {
    const std::string flag = "--set " + assignment.substr(0, assignment.find('=')) + ": ";
    EXPECT_THAT(only_mistake(kExperimentText, {assignment}),
                AllOf(StartsWith(flag), HasSubstr(message)));
  }
}

using ClassNamesInOverrides = SpecTest;

TEST_F(ClassNamesInOverrides, MayHoldSpacesAndInQuotesAnything) {
  const Experiment experiment = load({"dataset_config.target_class_mapping[St. John's Wort]=drum",
                                      "dataset_config.target_class_mapping[\"a=b [c]\"]=crate",
                                      "extensions.background_classes[0]=Stop Sign"});
  EXPECT_EQ(experiment.dataset.class_mapping.at("st. john's wort"), 0);
  EXPECT_EQ(experiment.dataset.class_mapping.at("a=b [c]"), 1);
  EXPECT_TRUE(experiment.dataset.background_classes.contains("stopsign"));
}

}  // namespace
}  // namespace dnv2::spec
