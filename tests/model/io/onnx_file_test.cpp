// Tests of our own ONNX files. tests/cli/test_onnx_import.py covers those of other programs.

#include <gmock/gmock.h>

#include <string>

#include "base/files.h"
#include "base/random.h"
#include "model/io/model_file.h"
#include "model/io/onnx_writer.h"
#include "small_model.h"
#include "support/errors.h"
#include "support/test_files.h"

namespace dnv2::model_io {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class OnnxFile : public testing::Test {
 protected:
  // Resets the model's training settings, which ONNX does not store.
  OnnxFile() {
    model.graph[1].trainable = true;
    model.graph[2].kind = graph::BatchNorm{.epsilon = 1e-5F};
    model.metadata.regularizer = {};
  }

  std::string encode(const OnnxOptions& options = {}) const {
    return encode_onnx(model.graph, model.metadata, options);
  }

  std::string refusal(std::string_view name, std::string_view content) const {
    const std::filesystem::path file = folder.write(name, content);
    const std::string message = test::error_of<InputError>([&] { read_model(file); });
    EXPECT_THAT(message, testing::StartsWith(file.string() + ": "));
    return message;
  }

  const test::TempFolder folder;
  Model model = small_model();
};

TEST_F(OnnxFile, ReadsWhatItWroteWhateverItsName) {
  const OnnxDecoding decoding{35, 0.5F, {{0.1F, 0.3F}, {0.2F, 0.4F}}};
  for (const OnnxOptions& options : {OnnxOptions{}, {kNewestOpset, 3, false, {}, decoding}}) {
    const Model read = read_model(folder.write("model.hdf5", encode(options)));
    EXPECT_EQ(read.graph, model.graph);
    EXPECT_EQ(read.metadata, model.metadata);
  }
}

TEST_F(OnnxFile, AConvolutionKeepsItsOwnActivation) {
  std::get<graph::Conv>(model.graph[7].kind).activation = Activation::kRelu;
  EXPECT_EQ(read_model(folder.write("model.onnx", encode())).graph, model.graph);
}

TEST_F(OnnxFile, UnevenPaddingKeepsItsSides) {
  const graph::Pad uneven{.top = 1, .bottom = 2, .left = 3, .right = 4};
  graph::Graph net("padded");
  net.add("input_1", graph::Input{{1, {32, 16}}});
  graph::LayerId x = net.add("conv_pad", uneven, {0});
  x = net.add("conv", graph::Conv{.filters = 2, .window = {3, 2, 0}}, {x});
  net.add(std::string(graph::kBoxHead), graph::Conv{.filters = 8}, {x});
  net.add(std::string(graph::kCoverageHead),
          graph::Conv{.filters = 2, .activation = Activation::kSigmoid}, {x});
  model.graph = net;
  EXPECT_EQ(read_model(folder.write("model.onnx", encode())).graph, net);
}

TEST_F(OnnxFile, StillReadsFormat1) {
  const Model read = read_model(test::data_path("formats/model_v1.onnx"));
  EXPECT_EQ(read.graph, graph::fold_for_inference(model.graph));
  EXPECT_EQ(read.metadata, model.metadata);
}

TEST_F(OnnxFile, UndoesTheRecodingOfBoxes) {
  const graph::Graph trained = model.graph;
  const graph::BoxRecoding recoding{.factor = 0.5, .shift = -0.25};
  recode_boxes(model.graph, recoding);
  EXPECT_EQ(read_model(folder.write("model.onnx", encode({.recoding = recoding}))).graph, trained);
}

TEST_F(OnnxFile, Tf2onnxKeepsTaosLayerNames) {
  const StoredWeights tao = read_weights(test::data_path("vectors/keras/resnet18_pruned.hdf5"));
  for (const std::string style : {"scale_and_shift", "batch_norm", "folded"}) {
    const StoredWeights read = read_weights(test::data_path("tf2onnx/" + style + ".onnx"));
    std::size_t found = 0;
    for (const auto& [name, tensors] : tao) {
      if (style == "folded" && tensors.size() == 4) continue;
      ASSERT_TRUE(read.contains(name)) << style << " lacks " << name;
      EXPECT_EQ(read.at(name).size(), tensors.size()) << style << ", " << name;
      ++found;
    }
    EXPECT_EQ(read.size(), found) << style;
  }
}

TEST_F(OnnxFile, ANormWithoutStatisticsIsFrozen) {
  const auto is_frozen = [](const char* file) {
    const graph::Graph read = read_model(test::data_path(file)).graph;
    return std::get<graph::BatchNorm>(read[read.find("bn_conv1").value()].kind).frozen;
  };
  EXPECT_TRUE(is_frozen("tf2onnx/scale_and_shift.onnx"));
  EXPECT_FALSE(is_frozen("tf2onnx/batch_norm.onnx"));
}

TEST_F(OnnxFile, ACutAnywhereIsRefused) {
  const std::string whole = encode();
  // A file truncated exactly here is a valid model without our metadata.
  const std::size_t before_metadata = whole.find("dnv2_class_names") - 4;
  const std::filesystem::path file = folder.write("cut.onnx", whole);
  for (std::size_t size = whole.size() - 1; size > 0; --size) {
    if (size == before_metadata) continue;
    std::filesystem::resize_file(file, size);
    ASSERT_THAT(test::error_of<InputError>([&] { read_model(file); }),
                HasSubstr(fmt::format("cut short at {} bytes", size)));
  }
}

TEST_F(OnnxFile, AChangedByteIsRefusedOrRead) {
  const std::string whole = encode();
  Random random(7);
  int refused = 0;
  for (int trial = 0; trial < 300; ++trial) {
    std::string bytes = whole;
    bytes[random.integer(0, std::ssize(bytes) - 1)] = static_cast<char>(random.integer(0, 127));
    try {
      read_model(folder.write("changed.onnx", bytes));
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
}

TEST_F(OnnxFile, OtherFormatsAreRefused) {
  for (const char* content :
       {"PK\x03\x04 archive/data.pkl", "<!DOCTYPE html>", "random_seed: 42"}) {
    EXPECT_THAT(refusal("model.onnx", content),
                AllOf(HasSubstr("not an HDF5 file or an ONNX one"), Not(HasSubstr("encrypted"))));
  }
}

}  // namespace
}  // namespace dnv2::model_io
