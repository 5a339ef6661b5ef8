#include "detect/detector/model_loading.h"

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "base/log.h"
#include "support/errors.h"
#include "support/test_files.h"

namespace dnv2::detect {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class TrainedModel : public testing::Test {
 protected:
  TrainedModel() {
    experiment.source.fields = {
        {"cost_function_config", {"spec.txt", 20}},
        {"augmentation_config.preprocessing.output_image_channel", {"spec.txt", 9}}};
    experiment.augmentation.preprocessing.output_size = {160, 96};
    experiment.classes = {{.name = "car"}, {.name = "cyclist"}, {.name = "pedestrian"}};
  }

  graph::Graph fitted() const {
    return fit_to_experiment(model_io::read_model(path), path, experiment);
  }

  void fit_model_trained_for(const std::vector<std::string>& classes) const {
    fit_to_experiment({stored, {.class_names = classes}}, "m.hdf5", experiment);
  }

  const std::filesystem::path path = test::data_path("vectors/keras/resnet18_pruned.hdf5");
  const graph::Graph stored = model_io::read_model(path).graph;
  const log::Capture logged;
  spec::Experiment experiment;
};

TEST_F(TrainedModel, IsUnchangedWhenItFits) {
  EXPECT_TRUE(fitted() == stored);
  EXPECT_EQ(logged.text(), "");
}

TEST_F(TrainedModel, TakesTheSpecsInputSize) {
  experiment.augmentation.preprocessing.output_size = {320, 48};
  const graph::Graph graph = fitted();
  EXPECT_EQ(graph.grid(), (Size{20, 3}));
  EXPECT_EQ(graph[1].weights, stored[1].weights);
  EXPECT_THAT(logged.text(), AllOf(HasSubstr("160x96"), HasSubstr("320x48")));
}

TEST_F(TrainedModel, MeansTheSameBoxesUnderTheSpecsCoding) {
  const std::string trained = "model_config { objective_set { bbox { scale: 20 offset: 8 } } }";
  const graph::Graph graph = fit_to_experiment({stored, {.spec_text = trained}}, "m", experiment);
  // Compare biases, which are what the box head outputs where its input features are 0.
  const auto& before = stored[stored.box_head()].weights[1].values;
  const auto& after = graph[graph.box_head()].weights[1].values;
  EXPECT_NEAR(0.5 - 35 * after[4], 8 - 20 * before[4], 1e-4);
  EXPECT_NEAR(0.5 + 35 * after[7], 8 + 20 * before[7], 1e-4);
}

TEST_F(TrainedModel, ReportsOtherClassAndChannelCountsTogether) {
  experiment.classes.resize(1);
  experiment.augmentation.preprocessing.channels = 1;
  EXPECT_THAT(test::error_of<InputError>([&] { fitted(); }),
              AllOf(HasSubstr("spec.txt:20: the number of classes is 1 here and 3 in"),
                    HasSubstr("spec.txt:9: output_image_channel is 1"), HasSubstr("with 3")));
}

TEST_F(TrainedModel, MatchesClassesByNameInAnyLetterCase) {
  fit_model_trained_for({"Car", "cyclist", "pedestrian"});
  EXPECT_EQ(logged.text(), "");
  fit_model_trained_for({"cyclist", "car", "pedestrian"});
  EXPECT_THAT(logged.text(), HasSubstr("matched by name"));
  EXPECT_THAT(test::error_of([&] { fit_model_trained_for({"van", "cyclist", "pedestrian"}); }),
              AllOf(HasSubstr("spec.txt:20"), HasSubstr(R"(not trained for "car")")));
}

}  // namespace
}  // namespace dnv2::detect
