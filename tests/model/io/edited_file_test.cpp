// Tests of edited model files: other layouts that must load, and damage that must be explained.

#include <H5Cpp.h>
#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <filesystem>
#include <string>

#include "base/files.h"
#include "model/io/config_writer.h"
#include "model/io/format.h"
#include "model/io/model_file.h"
#include "small_model.h"
#include "support/errors.h"
#include "support/test_files.h"

namespace dnv2::model_io {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class EditedFile : public testing::Test {
 protected:
  EditedFile() { write_file(path, encode_model(model.graph, model.metadata)); }

  H5::H5File open() const { return {path.string(), H5F_ACC_RDWR}; }

  void set_config(const std::string& text) const {
    const H5::H5File file = open();
    const H5::Attribute attribute = file.openAttribute("model_config");
    attribute.write(attribute.getStrType(), text);
  }

  // Merges `patch` into the entry of one layer.
  void patch_layer(std::string_view layer, std::string_view patch) const {
    json config = json::parse(write_config(model.graph, {}));
    config["config"]["layers"][model.graph.find(layer).value()].merge_patch(json::parse(patch));
    set_config(config.dump());
  }

  // Returns the error from reading `file`, checking that it names the file and that HDF5 is silent.
  static std::string refusal(const fs::path& file) {
    testing::internal::CaptureStderr();
    const std::string message = test::error_of<InputError>([&] { read_model(file); });
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
    EXPECT_THAT(message, testing::StartsWith(file.string() + ": "));
    return message;
  }

  std::string refusal_after(std::string_view layer, std::string_view patch) const {
    patch_layer(layer, patch);
    return refusal(path);
  }

  const test::TempFolder folder;
  const fs::path path = folder.path() / "model.hdf5";
  Model model = small_model();
};

TEST_F(EditedFile, WeightsOnlyGivesWeightsButNoModel) {
  {
    const H5::H5File file = open();
    file.removeAttr("model_config");
    file.moveLink("model_weights/conv", "conv");
    file.unlink("model_weights");
    const H5::StrType type(H5::PredType::C_S1, 4);
    file.createAttribute("layer_names", type, H5::DataSpace()).write(type, std::string("conv"));
  }
  const StoredWeights weights = read_weights(path);
  ASSERT_THAT(weights, ElementsAre(testing::Pair("conv", testing::SizeIs(1))));
  EXPECT_THAT(weights.at("conv")[0].shape, ElementsAre(3, 3, 1, 2));
  EXPECT_EQ(weights.at("conv")[0].values, model.graph[1].weights[0].values);
  EXPECT_THAT(refusal(path), HasSubstr("weights but no network"));
}

TEST_F(EditedFile, AClassifierGivesWeightsButNoModel) {
  EXPECT_THAT(refusal_after("output_cov", R"({"name": "predictions", "class_name": "Dense"})"),
              HasSubstr("not a DetectNet_v2 detector"));
  EXPECT_EQ(read_weights(path).at("norm").size(), 4);
  EXPECT_TRUE(read_weights(path).at("relu").empty());
}

TEST_F(EditedFile, APlainReluLayerIsAnActivation) {
  patch_layer("relu", R"({"class_name": "ReLU", "config": {"negative_slope": 0.0}})");
  EXPECT_EQ(read_model(path).graph, model.graph);
}

TEST_F(EditedFile, TheContentDecidesAndNotTheExtension) {
  EXPECT_EQ(read_model(folder.write("plain.tlt", read_file(path))).graph, model.graph);
}

TEST_F(EditedFile, OtherKindsOfFileAreToldApart) {
  EXPECT_THAT(refusal(folder.path() / "absent.hdf5"), HasSubstr("No such file"));
  EXPECT_THAT(refusal(folder.path()), HasSubstr("not a file"));
  EXPECT_THAT(refusal(folder.write("empty.hdf5", "")), HasSubstr("is empty"));
  EXPECT_THAT(refusal(folder.write("page.hdf5", "<html>")), HasSubstr("not an HDF5 file"));
  EXPECT_THAT(refusal(folder.write("m.tlt", "ciphertext")),
              AllOf(HasSubstr("encrypted"), HasSubstr("prune -m MODEL.tlt -k KEY")));
  EXPECT_THAT(refusal(folder.write("m.etlt", "ciphertext")),
              AllOf(HasSubstr("deployment"), HasSubstr(".hdf5")));
  H5::H5File(path.string(), H5F_ACC_TRUNC).createGroup("measurements");
  EXPECT_THAT(refusal(path), HasSubstr("not a Keras model"));
}

TEST_F(EditedFile, ATruncatedFileIsRefused) {
  const std::string whole = read_file(path);
  for (const std::size_t size : {std::size_t{8}, std::size_t{100}, whole.size() - 1}) {
    EXPECT_THAT(refusal(folder.write("cut.hdf5", whole.substr(0, size))),
                HasSubstr(fmt::format("cut short at {} bytes", size)));
  }
}

TEST_F(EditedFile, AHoleInTheTextsIsRefusedWithoutHanging) {
  std::string bytes = read_file(path);
  bytes.replace(bytes.find("GCOL") + 16, 512, 512, '\0');
  EXPECT_THAT(refusal(folder.write("holed.hdf5", bytes)), HasSubstr("replaced by zeros"));
}

TEST_F(EditedFile, AHugeFileIsRefusedUnread) {
  fs::resize_file(path, kMaxFileBytes + 1);
  EXPECT_THAT(refusal(path), HasSubstr("limit of 2048 MiB"));
}

TEST_F(EditedFile, AMissingTensorIsDamage) {
  open().unlink("model_weights/norm/norm/beta:0");
  EXPECT_THAT(refusal(path), HasSubstr("missing or damaged"));
}

TEST_F(EditedFile, ANewerFormatIsRefused) {
  const int newer = kFormatVersion + 1;
  open().openAttribute(kVersionAttribute).write(H5::PredType::NATIVE_INT, &newer);
  EXPECT_THAT(refusal(path), HasSubstr("format version 2, and this program reads up to 1"));
}

TEST_F(EditedFile, NonFiniteWeightsAreRefused) {
  for (const float value : {NAN, INFINITY}) {
    model.graph[2].weights[1].values[1] = value;
    write_file(path, encode_model(model.graph, {}));
    EXPECT_THAT(refusal(path), HasSubstr("norm/beta:0 holds NaN or infinity"));
  }
}

TEST_F(EditedFile, UnsupportedLayersAndOptionsAreNamed) {
  for (const auto& [layer, patch, message] : std::vector<std::array<const char*, 3>>{
           {"conv", R"({"class_name": "SeparableConv2D"})", "layer conv is a SeparableConv2D"},
           {"conv", R"({"class_name": "DepthwiseConv2D"})", "only \"valid\""},
           {"conv", R"({"class_name": "DepthwiseConv2D", "config": {"depth_multiplier": 2}})",
            "depth_multiplier 2"},
           {"relu", R"({"class_name": "LeakyReLU", "config": {"alpha": 0.3}})", "alpha 0.3"},
           {"relu", R"({"class_name": "Dropout", "config": {"rate": 1}})", "a rate of 1"},
           {"relu", R"({"class_name": "Reshape"})", "reshapes more than one pixel"},
           {"sum", R"({"class_name": "Concatenate", "config": {"axis": 2}})", "axis 2"},
           {"sum", R"({"class_name": "Multiply"})", "one value a channel"},
           {"conv", R"({"class_name": "QuantizedConv2D", "config": {"quantize": true}})",
            "quantize true"},
           {"relu", R"({"class_name": "QDQ", "config": {"bitwidth": 4}})", "bitwidth 4"},
           {"conv", R"({"config": {"dilation_rate": [2, 2]}})", "dilation_rate [2,2]"},
           {"conv", R"({"config": {"kernel_size": [1, 3]}})", "only a square"},
           {"conv", R"({"config": {"data_format": "channels_last"}})", "channels_last"},
           {"max", R"({"config": {"padding": "causal"}})", "only same or valid"},
           {"norm", R"({"config": {"scale": false}})", "layer norm has scale false"},
           {"norm", R"({"config": {"epsilon": 0}})", "only a positive number"},
           {"relu", R"({"config": {"activation": "mish"}})", "activation \"mish\""},
           {"relu", R"({"class_name": "ReLU", "config": {"max_value": 4}})", "max_value 4"},
           {"relu", R"({"inbound_nodes": [[], []]})", "layer relu is shared"},
           {"output_cov", R"({"config": {"activation": "linear"}})", "its heads are not"},
           {"output_bbox", R"({"config": {"filters": 7}})", "its heads are not"}}) {
    EXPECT_THAT(refusal_after(layer, patch), HasSubstr(message));
  }
}

TEST_F(EditedFile, AnInconsistentConfigIsRefused) {
  EXPECT_THAT(refusal_after("relu", R"({"inbound_nodes": [[["sum", 0, 0, {}]]]})"),
              HasSubstr("reads sum, which is not before it"));
  EXPECT_THAT(refusal_after("conv", R"({"config": {"use_bias": true}})"),
              HasSubstr("needs 2 tensors of weights, and the file holds 1"));
  EXPECT_THAT(refusal_after("conv", R"({"config": {"filters": 4}})"),
              HasSubstr("shape [3, 3, 1, 4], and the file holds [3, 3, 1, 2]"));
  set_config("{\"config\": ");
  EXPECT_THAT(refusal(path), HasSubstr("does not describe a Keras model"));
}

TEST_F(EditedFile, AbsurdSizesInTheConfigAreRefused) {
  for (const auto& [layer, patch, message] : std::vector<std::array<const char*, 3>>{
           {"conv", R"({"config": {"filters": 4294967298}})", "only 1 to 16384"},
           {"conv", R"({"config": {"filters": -2}})", "only 1 to 16384"},
           {"conv", R"({"config": {"strides": [0, 0]}})", "only 1 to 64"},
           {"input_1", R"({"config": {"batch_input_shape": [null, 1, 16, 99999]}})", "16384"}}) {
    EXPECT_THAT(refusal_after(layer, patch), HasSubstr(message));
  }
  std::get<graph::Input>(model.graph[0].kind).shape.channels = kMaxExtent;
  EXPECT_THAT(refusal_after("conv", R"({"config": {"filters": 16384}})"),
              HasSubstr("to 2415919104 weights"));
}

TEST_F(EditedFile, AnAbsurdTensorIsRefused) {
  {
    const H5::H5File file = open();
    const std::array<hsize_t, 2> extents = {1'000'000, 1'000'000};
    file.unlink("model_weights/conv/conv/kernel:0");
    file.createDataSet("model_weights/conv/conv/kernel:0", H5::PredType::IEEE_F32LE,
                       H5::DataSpace(2, extents.data()));
  }
  EXPECT_THAT(refusal(path), AllOf(HasSubstr("[1000000, 1000000]"), HasSubstr("past the limit")));
}

}  // namespace
}  // namespace dnv2::model_io
