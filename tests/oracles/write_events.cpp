// Usage: write_events FOLDER CHANNELS NUM_IMAGES. Writes the events that test_events.py expects.
// With no images, the visualizer is off.
#include <limits>
#include <string>
#include <vector>

#include "detect/boxes/clustering.h"
#include "detect/targets/rasterizer.h"
#include "report/visualizer.h"

namespace dnv2 {
namespace {

constexpr Size kInput{256, 128};
constexpr Size kGrid{16, 8};
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

spec::Experiment make_experiment(int channels, int num_images) {
  const spec::Clustering clustering{.coverage_threshold = 0.1F, .dbscan_eps = 0.3F};
  spec::Experiment experiment;
  experiment.augmentation.preprocessing = {.output_size = kInput, .channels = channels};
  experiment.classes = {{.name = "car", .cost = {.class_weight = 1}, .clustering = clustering},
                        {.name = "bus", .cost = {.class_weight = 3}, .clustering = clustering}};
  experiment.training.visualizer = {.enabled = num_images > 0, .num_images = num_images};
  return experiment;
}

graph::Graph make_graph() {
  graph::Graph graph("example");
  const graph::LayerId input = graph.add("input_1", graph::Input{{10, kInput}});
  const graph::LayerId conv = graph.add("conv1", graph::Conv{.filters = 100}, {input});
  graph.add("bn_conv1", graph::BatchNorm{}, {conv});
  std::vector<float>& kernel = graph[conv].weights.front().values;
  for (int index = 0; index < 1000; ++index) kernel[index] = index * index - 500.0F;
  kernel.back() = kNan;
  return graph;
}

// Returns a plain frame with a car, detected too far to the right, and a bus, which is missed.
report::Frame make_frame(const spec::Experiment& experiment) {
  report::Frame frame;
  for (int pixel = 0; pixel < kInput.area(); ++pixel) {
    for (int channel = 0; channel < experiment.augmentation.preprocessing.channels; ++channel) {
      frame.pixels.push_back(0.2F * (channel + 1));
    }
  }

  const detect::Rasterizer rasterizer(experiment, kGrid);
  const int cells = kGrid.area();
  frame.targets.resize(2 * cells);
  rasterizer.rasterize({{{0, {32, 16, 112, 96}}, {1, {160, 32, 240, 112}}}}, frame.targets);
  std::vector<device::CellTarget> answers(2 * cells);
  rasterizer.rasterize({{{0, {48, 24, 128, 104}}}}, answers);
  // This cell's coverage is too low for it to become a candidate box.
  answers[14] = {.coverage = 0.0625F, .box = {0, 0, 0.5F, 0.5F}};

  frame.predictions = {2, kGrid, std::vector<float>(2 * cells), std::vector<float>(8 * cells)};
  for (int cell = 0; cell < cells; ++cell) {
    frame.predictions.coverage[cell] = answers[cell].coverage;
    for (int edge = 0; edge < 4; ++edge) {
      frame.predictions.boxes[edge * cells + cell] = answers[cell].box[edge];
    }
  }
  frame.predictions.coverage.back() = kNan;
  frame.predictions.boxes.back() = kNan;
  frame.detections =
      detect::find_detections(detect::postprocessing_for(experiment), frame.predictions);
  return frame;
}

void write_events(const std::vector<std::string>& arguments) {
  const spec::Experiment experiment =
      make_experiment(std::stoi(arguments.at(2)), std::stoi(arguments.at(3)));
  report::Visualizer visualizer(arguments.at(1), experiment);

  report::StepScalars scalars{.task_cost = 0.5F,
                              .regularization_cost = 0.25F,
                              .mean_costs = {{1, 2}, {3, 4}},
                              .objective_weights = {{0.25F, 0.75F}, {0.5F, 0.5F}}};
  visualizer.add_step(0, scalars);
  scalars.learning_rate = 0.125F;
  scalars.scaling = {.exponent = 4, .skipped_steps = 2};
  visualizer.add_step(10, scalars);
  visualizer.add_validation(10, {{{"car", 0.75}, {"bus", 0}}, 0.375}, 0.0625);
  visualizer.add_weights(10, make_graph());
  visualizer.add_pictures(10, std::vector(3, make_frame(experiment)));
}

}  // namespace
}  // namespace dnv2

int main(int count, char** arguments) { dnv2::write_events({arguments, arguments + count}); }
