// Plants faults that no flag can cause, and expects the check to notice and to name each.
#include "commands/export/self_check.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "base/log.h"
#include "commands/export/deepstream.h"
#include "commands/export/encoding.h"
#include "compute/backend_cpu/cpu_backend.h"
#include "support/test_files.h"

namespace dnv2::exporter {
namespace {

class PlantedFault : public testing::Test {
 protected:
  PlantedFault() {
    const Pixels photo =
        image::read_rgb(image::list_images(test::data_path("vectors/keras/input.png")).front())
            .pixels;
    set = unlabelled_check_set(deployment, {photo, {photo.rbegin(), photo.rend()}}, *backend);
  }

  void replace_in_config(const std::string& from, const std::string& to) {
    config.replace(config.find(from), from.size(), to);
  }

  SelfCheck check() const { return {set, deployment, config, request.max_loss, *backend}; }

  void expect_failure(const std::string& cause) const {
    const std::string onnx = encode_float(request, deployment, /*is_half=*/false);
    EXPECT_FALSE(check().judge(onnx).passes());
    EXPECT_THAT(check().explain(onnx), testing::HasSubstr(cause));
  }

  log::Capture quiet;
  std::unique_ptr<device::Backend> backend = backend_cpu::create_backend({.threads = 1});
  Request request{.model = test::data_path("vectors/keras/resnet18_pruned.hdf5")};
  Deployment deployment = prepare_deployment(request);
  std::string config = format_nvinfer_config(deployment, request.engine);
  CheckSet set;
};

TEST_F(PlantedFault, NoneLosesNothing) {
  const Verdict verdict = check().judge(encode_float(request, deployment, /*is_half=*/false));
  EXPECT_GT(verdict.exported.ap50, 90);
  EXPECT_TRUE(verdict.is_close());
}

TEST_F(PlantedFault, SwappedChannelsInTheConfig) {
  replace_in_config("model-color-format=0", "model-color-format=1");
  expect_failure("red and blue channels are swapped");
}

TEST_F(PlantedFault, SwappedChannelsInTheNetwork) {
  graph::Weight& kernel = deployment.graph[*deployment.graph.find("conv1")].weights[0];
  const int filters = kernel.shape[3];
  for (auto tap = kernel.values.begin(); tap != kernel.values.end(); tap += 3 * filters) {
    std::swap_ranges(tap, tap + filters, tap + 2 * filters);
  }
  expect_failure("red and blue channels are swapped");
}

TEST_F(PlantedFault, AWrongScaleOfThePixels) {
  replace_in_config("net-scale-factor=0.00392156862745098", "net-scale-factor=1");
  expect_failure("pixels have a wrong scale");
}

TEST_F(PlantedFault, AWrongScaleOfTheBoxes) {
  recode_boxes(deployment.graph, {.factor = 2});
  expect_failure("boxes 2.00 times as wide");
}

}  // namespace
}  // namespace dnv2::exporter
