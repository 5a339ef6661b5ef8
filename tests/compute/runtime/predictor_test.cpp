#include "compute/runtime/predictor.h"

#include <gmock/gmock.h>

#include "compute/backend_cpu/cpu_backend.h"
#include "image/image.h"
#include "model/io/model_file.h"
#include "support/test_files.h"

namespace dnv2::runtime {
namespace {

using testing::FloatNear;
using testing::Pointwise;

TEST(Predictor, GivesTaosOutputsForItsPrunedModel) {
  const auto folder = test::data_path("vectors/keras");
  const nlohmann::json expected = test::read_json(folder / "expected.json");
  const auto backend = backend_cpu::create_backend({.threads = 2});
  const Network network(*backend, model_io::read_model(folder / "resnet18_pruned.hdf5").graph,
                        device::DataType::kFloat32);
  const Size size = network.graph().input_shape().size;
  std::vector<std::uint8_t> pixels(3 * size.area());
  image::decode_image(folder / "input.png", size, 3, pixels);
  const std::array warps = {device::ImageWarp{0, size, size, size}};

  const device::Predictions got =
      Predictor(network, {1, pixels.size()}).predict({pixels, warps})[0];

  const auto values = [&](const char* head) {
    return expected[head]["values"].get<std::vector<float>>();
  };
  EXPECT_THAT(got.coverage, Pointwise(FloatNear(2e-4F), values("output_cov")));
  EXPECT_THAT(got.boxes, Pointwise(FloatNear(2e-4F), values("output_bbox")));
}

}  // namespace
}  // namespace dnv2::runtime
