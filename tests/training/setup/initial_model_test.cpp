#include "training/setup/initial_model.h"

#include <gmock/gmock.h>

#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "base/log.h"
#include "model/backbones/detector_graph.h"
#include "model/graph/fold.h"
#include "model/io/model_file.h"
#include "support/errors.h"
#include "support/test_files.h"

namespace dnv2::training {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class InitialModel : public testing::Test {
 protected:
  InitialModel() {
    experiment.source.fields = {{"model_config", {"spec.txt", 4}},
                                {"model_config.pretrained_model_file", {"spec.txt", 5}},
                                {"cost_function_config", {"spec.txt", 20}}};
    experiment.random_seed = 42;
    experiment.augmentation.preprocessing.output_size = {160, 96};
    experiment.classes.resize(3);
    experiment.model = {{.num_layers = 10, .use_batch_norm = true}};
  }

  // Returns the spec's network, with weights from another seed.
  graph::Graph trained() const {
    return backbones::build_detector(experiment.model, {3, {64, 64}}, 3, /*seed=*/1);
  }

  void start_from(const graph::Graph& graph) {
    experiment.model.pretrained_model_file = folder.path() / "pretrained.hdf5";
    write_file(experiment.model.pretrained_model_file, model_io::encode_model(graph, {}));
  }

  void start_from_pruned(bool load_graph) {
    experiment.model.pretrained_model_file = test::data_path("vectors/keras/resnet18_pruned.hdf5");
    experiment.model.load_graph = load_graph;
  }

  std::string refusal() const {
    return test::error_of<InputError>([&] { initial_model(experiment); });
  }

  static const graph::Layer& layer(const graph::Graph& graph, std::string_view name) {
    return graph[graph.find(name).value()];
  }

  const test::TempFolder folder;
  const log::Capture logged;
  spec::Experiment experiment;
};

TEST_F(InitialModel, IsBuiltFromTheSpecAndItsSeed) {
  EXPECT_TRUE(initial_model(experiment) ==
              backbones::build_detector(experiment.model, {3, {160, 96}}, 3, 42));
}

TEST_F(InitialModel, LoadsTheBackboneAndKeepsFreshHeads) {
  const graph::Graph fresh = initial_model(experiment);
  graph::Graph source = trained();
  source[*source.find("bn_conv1")].weights[2].values[0] = 0.5F;
  start_from(source);

  const graph::Graph graph = initial_model(experiment);
  for (const graph::Layer& got : graph.layers()) {
    const graph::Graph& origin = got.name.starts_with("output_") ? fresh : source;
    EXPECT_TRUE(got.weights == layer(origin, got.name).weights) << got.name;
  }
  EXPECT_THAT(logged.text(), AllOf(HasSubstr("Layer conv1 weights set from pre-trained model."),
                                   HasSubstr("Loaded 26 of the backbone's 26 layers"),
                                   HasSubstr("no place for them (2): output_bbox, output_cov"),
                                   HasSubstr("No layer is frozen"), Not(HasSubstr("WARNING"))));
}

TEST_F(InitialModel, WarnsOfLayersThatStartUntrained) {
  start_from(trained());
  experiment.model.num_layers = 18;
  experiment.model.all_projections = true;
  initial_model(experiment);
  EXPECT_THAT(logged.text(),
              AllOf(HasSubstr("Loaded 26 of the backbone's 50 layers"),
                    HasSubstr("spec.txt:5: 24 of the layers are not in"),
                    Not(HasSubstr("Layer block_1b_conv_1")), Not(HasSubstr("pruned"))));
}

TEST_F(InitialModel, WarnsOfProjectionsThatTheSpecLacks) {
  experiment.model.num_layers = 18;
  experiment.model.all_projections = true;
  start_from(trained());
  experiment.model.all_projections = false;
  initial_model(experiment);
  EXPECT_THAT(logged.text(), HasSubstr("set all_projections: true"));
}

TEST_F(InitialModel, AGreyNetworksKernelServesColourImages) {
  const graph::Graph grey = backbones::build_detector(experiment.model, {1, {64, 64}}, 3, 1);
  start_from(grey);
  const std::vector<float> kernel = initial_model(experiment)[1].weights[0].values;
  const float tap = grey[1].weights[0].values[5 * 64 + 9];
  EXPECT_FLOAT_EQ(kernel[(5 * 3 + 1) * 64 + 9], 0.587F * tap);
  EXPECT_FLOAT_EQ(kernel[15 * 64 + 9] + kernel[16 * 64 + 9] + kernel[17 * 64 + 9], tap);
}

TEST_F(InitialModel, FreezesOnlyWhatWasLoadedAndAgainOnResuming) {
  start_from(trained());
  experiment.model.num_layers = 18;
  experiment.model.freeze_pretrained_layers = true;
  const graph::Graph graph = initial_model(experiment);
  EXPECT_THAT(logged.text(), HasSubstr("Frozen (26): conv1, bn_conv1,"));

  std::filesystem::remove(experiment.model.pretrained_model_file);
  for (const graph::Graph& network : {graph, resumed_network(experiment, graph)}) {
    EXPECT_FALSE(layer(network, "block_4a_bn_2").trainable);
    EXPECT_TRUE(layer(network, "block_1b_conv_1").trainable);
    EXPECT_TRUE(layer(network, "output_cov").trainable);
  }
  experiment.model.freeze_pretrained_layers = false;
  EXPECT_TRUE(layer(resumed_network(experiment, graph), "conv1").trainable);
}

TEST_F(InitialModel, NormsThatWereFoldedAwayStayPinnedOnResuming) {
  start_from(graph::fold_for_inference(trained()));
  const graph::Graph graph = initial_model(experiment);
  EXPECT_THAT(logged.text(), HasSubstr("has no statistics for 13 batch norms"));
  for (const graph::Graph& network : {graph, resumed_network(experiment, graph)}) {
    EXPECT_TRUE(std::get<graph::BatchNorm>(layer(network, "block_3a_bn_1").kind).frozen);
  }
}

TEST_F(InitialModel, LoadsAConvolutionStoredWithoutABias) {
  graph::Graph source = trained();
  std::get<graph::Conv>(source[1].kind).has_bias = false;
  source[1].weights.pop_back();
  start_from(source);

  const graph::Graph graph = initial_model(experiment);
  EXPECT_EQ(graph[1].weights[0], source[1].weights[0]);
  EXPECT_THAT(graph[1].weights[1].values, testing::Each(0));
}

TEST_F(InitialModel, APrunedFileImpliesLoadGraph) {
  start_from_pruned(/*load_graph=*/true);
  const graph::Graph loaded = initial_model(experiment);
  start_from_pruned(/*load_graph=*/false);
  EXPECT_EQ(initial_model(experiment), loaded);
}

TEST_F(InitialModel, ANarrowerArchitectureIsNotTakenForPruning) {
  start_from(trained());
  experiment.model.num_layers = 50;
  initial_model(experiment);
  EXPECT_THAT(logged.text(), AllOf(HasSubstr("have other shapes"), Not(HasSubstr("pruned"))));
}

TEST_F(InitialModel, AnUnusableFileIsBlamedOnItsLine) {
  graph::Graph source = trained();
  source[1].weights[0].values[3] = NAN;
  start_from(source);
  for (const bool load_graph : {false, true}) {
    experiment.model.load_graph = load_graph;
    EXPECT_THAT(refusal(), AllOf(testing::StartsWith("spec.txt:5: "), HasSubstr("holds NaN")));
  }
}

TEST_F(InitialModel, LoadGraphTakesTheWholeFile) {
  start_from_pruned(/*load_graph=*/true);
  EXPECT_TRUE(initial_model(experiment) ==
              model_io::read_model(experiment.model.pretrained_model_file).graph);
  experiment.classes.resize(1);
  EXPECT_THAT(refusal(), HasSubstr("spec.txt:20: the number of classes is 1 here and 3"));
}

TEST_F(InitialModel, LoadGraphFollowsTheSpecsSizeAndFreezing) {
  start_from_pruned(/*load_graph=*/true);
  experiment.augmentation.preprocessing.output_size = {64, 32};
  experiment.model.freeze_blocks = {1};
  experiment.model.freeze_bn = true;

  const graph::Graph graph = initial_model(experiment);
  EXPECT_EQ(graph.grid(), (Size{4, 2}));
  EXPECT_FALSE(layer(graph, "block_1b_conv_2").trainable);
  EXPECT_TRUE(layer(graph, "block_2a_conv_1").trainable);
  EXPECT_TRUE(std::get<graph::BatchNorm>(layer(graph, "block_4b_bn_2").kind).frozen);
}

TEST_F(InitialModel, LoadGraphFreezesAllButTheHeads) {
  start_from_pruned(/*load_graph=*/true);
  experiment.model.freeze_pretrained_layers = true;
  EXPECT_EQ(count_parameters(initial_model(experiment)).trainable, (56 + 1) * 15);
}

TEST_F(InitialModel, ModificationChangesOnlyWhatDoesNotFit) {
  start_from_pruned(/*load_graph=*/true);
  const graph::Graph stored = initial_model(experiment);
  experiment.model.allow_loaded_model_modification = true;
  EXPECT_TRUE(initial_model(experiment) == stored);
  EXPECT_THAT(logged.text(), Not(HasSubstr("WARNING")));

  experiment.classes.resize(2);
  experiment.augmentation.preprocessing.channels = 1;
  const graph::Graph graph = initial_model(experiment);
  EXPECT_EQ(graph.class_count(), 2);
  EXPECT_THAT(graph[graph.box_head()].weights[0].shape, testing::ElementsAre(1, 1, 56, 8));
  EXPECT_THAT(graph[1].weights[0].shape, testing::ElementsAre(7, 7, 1, 24));
  EXPECT_TRUE(layer(graph, "block_4b_conv_2") == layer(stored, "block_4b_conv_2"));
  EXPECT_THAT(logged.text(), AllOf(HasSubstr("has no output_cov for 2 classes"),
                                   HasSubstr("from 3 image channels to 1")));
  EXPECT_TRUE(resumed_network(experiment, graph) == graph);
}

}  // namespace
}  // namespace dnv2::training
