#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "base/diagnostics.h"
#include "base/log.h"
#include "commands/check/check.h"
#include "commands/check/images.h"
#include "data/loader/boxes.h"
#include "image/image.h"
#include "model/backbones/detector_graph.h"
#include "training/preflight/data_checks.h"
#include "training/preflight/label_counts.h"
#include "training/preflight/memory_check.h"
#include "training/setup/initial_model.h"
#include "training/setup/step_settings.h"

namespace dnv2::check {
namespace {

using data::Frame;
using data::Split;

// Decodes each image once. Skips missing files, which were already reported.
void decode_frames(const training::TrainingData& data, const spec::Preprocessing& input,
                   int threads) {
  std::vector<image::ImageFile> images;
  std::set<std::string_view> seen;
  for (const auto* frames : {&data.training, &data.validation}) {
    for (const Frame& frame : *frames) {
      std::error_code ignored;
      if (seen.insert(frame.image_path).second &&
          std::filesystem::exists(frame.image_path, ignored)) {
        images.push_back({frame.image_path, frame.size, frame.orientation});
      }
    }
  }
  decode_all(images, threads, [&](const image::ImageFile& image) {
    std::vector<std::uint8_t> pixels(std::size_t{1} * input.channels * image.size.area());
    image::decode_image(image.path, image.size, input.channels, pixels, image.orientation,
                        input.pixel_range);
  });
}

graph::Graph starting_network(const spec::Experiment& experiment) {
  graph::Graph graph = training::initial_model(experiment);
  const Size input = graph.input_shape().size;
  log::info("The network has {} parameters{}, and turns a {}x{} input into {}x{} cells",
            graph::count_parameters(graph).total,
            experiment.model.pretrained_model_file.empty() ? ", none pretrained" : "", input.width,
            input.height, graph.grid().width, graph.grid().height);
  return graph;
}

Table count_split(const spec::Experiment& experiment, std::span<const Frame> frames, Split split,
                  Size grid) {
  const bool is_training = split == Split::kTraining;
  const std::vector<training::LabelCounts> label_counts =
      training::count_labels(experiment, frames, grid);
  Table table{.title = fmt::format("The {} set", split_name(split)),
              .images = frames.size(),
              .headings = {"images", "boxes", "outside", "cropped", "too small"}};
  for (const Frame& frame : frames) table.backgrounds += frame.boxes.empty() ? 1 : 0;
  for (int index = 0; index < std::ssize(label_counts); ++index) {
    const std::size_t images = std::ranges::count_if(frames, [&](const Frame& frame) {
      return std::ranges::count(frame.boxes, index, &LabelledBox::class_index) > 0;
    });
    const auto [boxes, outside, cropped, too_small] =
        loader::count_lost_boxes(experiment.augmentation.preprocessing, frames, index);
    const auto [labels, without_cell, scored, findable] = label_counts[index];
    const std::size_t left = is_training ? labels - without_cell : scored;
    // Boxes under the minimum size are dropped, except in validation with exact scoring.
    const std::size_t dropped = is_training || !experiment.evaluation.is_exact ? too_small : 0;
    table.classes.push_back(
        {experiment.classes[index].name,
         {images, boxes, outside, cropped, dropped, labels + too_small - dropped - left, left}});
    if (!is_training) table.classes.back().second.push_back(findable);
  }

  if (is_training) {
    table.headings.insert(table.headings.end(), {"no cell", "trained"});
  } else {
    table.headings.insert(table.headings.end(), {"filtered", "scored", "findable"});
  }
  std::vector<std::size_t> ignored(experiment.classes.size());
  for (const Frame& frame : frames) {
    for (const IgnoredBox& label : frame.ignored) ++ignored[label.class_index];
  }
  add_ignored_column(table, ignored);
  return table;
}

void check_memory(const spec::Experiment& experiment, const training::TrainingData& data,
                  const graph::Graph& graph, device::Backend& backend, const Options& options) {
  const bool use_amp =
      training::with_precision_of(experiment, {.use_amp = options.use_amp}).use_amp;
  const device::DataType precision = training::choose_precision(backend, use_amp);
  log::info("Training would run in {} on {}", device::name_of(precision), backend.description());
  training::check_memory({experiment, data, graph, backend, precision, options.threads});
}

}  // namespace

Result check(const spec::Experiment& experiment, const Options& options) {
  Result result;
  Diagnostics& diagnostics = result.mistakes;
  training::TrainingData data = training::load_training_data(experiment, diagnostics);
  diagnostics.attempt([&] { training::check_frames(experiment, data); });

  std::optional<graph::Graph> graph;
  diagnostics.attempt([&] { graph = starting_network(experiment); });
  // If the pretrained file failed to load, take the stride from the spec's architecture instead.
  int stride = 0;
  Diagnostics().attempt(
      [&] { stride = graph ? graph->stride() : backbones::stride_of(experiment.model); });
  std::optional<Size> grid;
  if (stride > 0) {
    const Size input = experiment.augmentation.preprocessing.output_size;
    grid = graph ? graph->grid()
                 : Size{divide_up(input.width, stride), divide_up(input.height, stride)};
    training::check_targets(experiment, data, *grid, stride);
    for (const Split split : {Split::kTraining, Split::kValidation}) {
      const std::vector<Frame>& frames =
          split == Split::kTraining ? data.training : data.validation;
      if (!frames.empty()) result.tables.push_back(count_split(experiment, frames, split, *grid));
    }
  }

  std::unique_ptr<device::Backend> backend;
  diagnostics.attempt([&] { backend = options.open_backend(); });
  if (backend && !data.training.empty()) {
    if (graph)
      diagnostics.attempt([&] { check_memory(experiment, data, *graph, *backend, options); });
    if (grid && !options.pictures_folder.empty()) {
      diagnostics.attempt(
          [&] { draw_samples(experiment, data.training, *grid, *backend, options); });
    }
  }
  diagnostics.attempt(
      [&] { decode_frames(data, experiment.augmentation.preprocessing, options.threads); });
  return result;
}

}  // namespace dnv2::check
