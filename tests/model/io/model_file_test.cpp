#include "model/io/model_file.h"

#include <gmock/gmock.h>

#include "base/files.h"
#include "model/io/config_writer.h"
#include "small_model.h"
#include "support/errors.h"
#include "support/test_files.h"

namespace dnv2::model_io {
namespace {

TEST(ModelFile, ReadsTaosPrunedModel) {
  const nlohmann::json tao = test::read_json(test::data_path("vectors/keras/expected.json"));
  const auto [graph, metadata] = read_model(test::data_path("vectors/keras/resnet18_pruned.hdf5"));
  EXPECT_EQ(graph.input_shape(), (graph::FeatureShape{3, {160, 96}}));
  EXPECT_EQ(graph.grid(), (Size{10, 6}));
  EXPECT_EQ(count_parameters(graph).total, tao["param_count"]);
  for (const auto& [name, channels] : tao["channels"].items()) {
    EXPECT_EQ(graph[graph.find(name).value()].shape.channels, channels) << name;
  }
  EXPECT_EQ(metadata, (Metadata{.regularizer = {.l1 = 3e-9F}}));
}

TEST(ModelFile, ReadsWhatItWrote) {
  const test::TempFolder folder;
  const graph::Graph graph = small_model().graph;
  Metadata large{.class_names = std::vector<std::string>(9000, "pedestrian"),
                 .spec_text = std::string(kMebibyte, '#')};
  large.class_names.back() = "last";
  for (const Metadata& metadata : {small_model().metadata, Metadata{}, large}) {
    write_file(folder.path() / "weights/model.hdf5", encode_model(graph, metadata));
    const Model read = read_model(folder.path() / "weights/model.hdf5");
    EXPECT_EQ(read.graph, graph);
    EXPECT_TRUE(read.metadata == metadata);
  }
}

TEST(ModelFile, StillReadsFormat1) {
  const Model read = read_model(test::data_path("formats/model_v1.hdf5"));
  EXPECT_EQ(read.graph, small_model().graph);
  EXPECT_EQ(read.metadata, small_model().metadata);
}

TEST(ModelFile, EqualModelsGiveEqualBytes) {
  const test::TempFolder folder;
  const Model model = small_model();
  write_file(folder.path() / "a.hdf5", encode_model(model.graph, model.metadata));
  const Model read = read_model(folder.path() / "a.hdf5");
  write_file(folder.path() / "b.hdf5", encode_model(read.graph, read.metadata));
  EXPECT_TRUE(read_file(folder.path() / "a.hdf5") == read_file(folder.path() / "b.hdf5"));
}

TEST(ModelFile, AFailedWriteLeavesTheOldFile) {
  const test::TempFolder folder;
  const std::filesystem::path path = folder.write("model.hdf5", "old");
  graph::Graph graph = small_model().graph;
  std::get<graph::Conv>(graph[1].kind).window.padding = 2;
  EXPECT_THAT(test::error_of([&] { write_file(path, encode_model(graph, {})); }),
              testing::HasSubstr("layer conv has a padding of 2"));
  EXPECT_EQ(read_file(path), "old");
}

TEST(KerasOrder, InterleavesBranchesByDepth) {
  graph::Graph net("branches");
  net.add("input", graph::Input{{1, {4, 4}}});
  const graph::LayerId short_1 = net.add("short_1", graph::Activate{}, {0});
  const graph::LayerId long_1 = net.add("long_1", graph::Activate{}, {0});
  const graph::LayerId long_2 = net.add("long_2", graph::Activate{}, {long_1});
  net.add("unused", graph::Activate{}, {short_1});
  const graph::LayerId sum = net.add("sum", graph::Add{}, {long_2, short_1});
  const graph::LayerId coverage = net.add("output_cov", graph::Conv{.filters = 1}, {sum});
  const graph::LayerId boxes = net.add("output_bbox", graph::Conv{.filters = 4}, {sum});
  EXPECT_THAT(keras_order(net),
              testing::ElementsAre(0, long_1, long_2, short_1, sum, boxes, coverage));
}

}  // namespace
}  // namespace dnv2::model_io
