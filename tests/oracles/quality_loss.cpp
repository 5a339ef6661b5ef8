// Runs the quality loss of one class over a row of cells, for test_quality_loss.py. Every file in
// FOLDER except `costs` is an array of eight floats per cell.
//
//   quality_loss FOLDER     reads logits, boxes and targets; writes costs and the two gradients

#include "support/quality_loss.h"

#include <filesystem>
#include <string>

#include "base/files.h"
#include "compute/backend_cpu/cpu_backend.h"

namespace {

using namespace dnv2;

void run_quality_loss(const std::filesystem::path& folder) {
  const auto backend = backend_cpu::create_backend({.threads = 1});
  const auto read = [&](const char* name) {
    const std::string bytes = read_file(folder / name);
    device::Buffer buffer = backend->allocate(bytes.size());
    backend->upload(buffer.data(), bytes.data(), bytes.size());
    return buffer;
  };
  const device::Buffer logits = read("logits");
  const device::Buffer boxes = read("boxes");
  const device::Buffer targets = read("targets");
  const device::Buffer logit_gradient = backend->allocate(logits.bytes());
  const device::Buffer box_gradient = backend->allocate(boxes.bytes());
  const device::Buffer costs = backend->allocate(2 * sizeof(float));

  const auto cells = static_cast<int>(targets.bytes() / sizeof(device::CellTarget));
  const device::Shape shape{1, 1, cells, device::kChannelGroup};
  const device::ClassWeights weights{.coverage = 1, .box = 1};
  device::StepState state;
  backend->prepare(device::QualityLoss{{.classes = 1,
                                        .coverage = {logits.data(), shape},
                                        .boxes = {boxes.data(), shape},
                                        .targets = targets.data<device::CellTarget>(),
                                        .weights = &weights,
                                        .state = &state,
                                        .coverage_gradient = {logit_gradient.data(), shape},
                                        .box_gradient = {box_gradient.data(), shape},
                                        .costs = costs.data<float>()},
                                       test::kQualityLoss})();

  const auto write = [&](const char* name, const device::Buffer& buffer) {
    write_file(folder / name, {buffer.data<char>(), buffer.bytes()});
  };
  write("costs", costs);
  write("logit_gradient", logit_gradient);
  write("box_gradient", box_gradient);
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): an exception fails the test, with its message.
int main(int argc, char** argv) {
  if (argc != 2) return 2;
  run_quality_loss(argv[1]);
}
