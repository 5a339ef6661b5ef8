#include "commands/export/calibration.h"

#include <algorithm>
#include <array>
#include <system_error>
#include <vector>

#include "base/error.h"
#include "base/log.h"
#include "commands/export/entropy.h"
#include "compute/runtime/predictor.h"
#include "data/calibration/calibration_images.h"
#include "image/planes.h"
#include "model/io/finite.h"

namespace dnv2::exporter {
namespace {

model_io::ImageStream original_images(const Calibration& settings, const Deployment& deployment,
                                      device::Backend& backend) {
  const graph::FeatureShape input = deployment.graph.input_shape();
  if (!settings.image_folder.empty()) {
    log::info("The calibration images are from {}", settings.image_folder.string());
    return data::images_in_folder(settings.image_folder, input, deployment.fitting);
  }
  constexpr const char* kOtherSources = "--cal_image_dir, or a tensorfile with --cal_data_file";
  if (!deployment.experiment) {
    throw InputError(
        "calibration needs real images{}. Give the training spec with -e, a folder with {}",
        settings.tensorfile.empty()
            ? ""
            : fmt::format(", and there is no {}", settings.tensorfile.string()),
        kOtherSources);
  }
  log::info("The calibration images are from the spec's training frames");
  spec::Experiment experiment = *deployment.experiment;
  experiment.augmentation.preprocessing.output_size = input.size;
  try {
    return data::images_of_dataset(experiment, data::Split::kTraining, backend);
  } catch (const InputError& error) {
    throw InputError("{}\nTo calibrate without that dataset, give a folder with {}", error.what(),
                     kOtherSources);
  }
}

model_io::ImageStream limit_image_count(model_io::ImageStream images, const Calibration& settings) {
  const std::int64_t wanted = std::int64_t{settings.batches} * settings.batch_size;
  if (images.count < wanted) {
    log::warning("--batches and --batch_size ask for {} images, and there are only {}", wanted,
                 images.count);
  } else {
    images.count = static_cast<int>(wanted);
  }
  return images;
}

model_io::ImageStream choose_images(const Calibration& settings, const Deployment& deployment,
                                    device::Backend& backend) {
  const auto originals = [&] {
    return limit_image_count(original_images(settings, deployment, backend), settings);
  };
  const std::filesystem::path& file = settings.tensorfile;
  if (file.empty()) return originals();

  const graph::FeatureShape input = deployment.graph.input_shape();
  if (std::error_code absent; std::filesystem::exists(file, absent)) {
    if (!settings.image_folder.empty()) {
      log::info("{} is left as it is, and not read, since it may be of other images",
                file.string());
      return originals();
    }
    log::info("The calibration images are from {}", file.string());
    return limit_image_count(data::images_in_tensorfile(file, input), settings);
  }
  const model_io::ImageStream images = originals();
  model_io::write_tensorfile(file, images, std::min(settings.batch_size, images.count));
  log::info("There was no {}, so they were saved there", file.string());
  return data::images_in_tensorfile(file, input);
}

std::vector<graph::LayerId> hidden_layers(const graph::Graph& graph) {
  std::vector<graph::LayerId> layers;
  for (graph::LayerId id = 1; id < graph.size(); ++id) {
    if (!is_image(graph, id) && !graph[id].is_head()) layers.push_back(id);
  }
  return layers;
}

}  // namespace

graph::Ranges calibrate(const graph::Graph& graph, const Calibration& settings,
                        const Deployment& deployment, device::Backend& backend) {
  const model_io::ImageStream images = choose_images(settings, deployment, backend);
  const std::vector<graph::LayerId> layers = hidden_layers(graph);
  log::info("Calibrating {} tensors on {} images", layers.size(), images.count);

  const auto [channels, size, stride] = graph.input_shape();
  const std::array warps = {device::ImageWarp{.stored = size, .content = size, .canvas = size}};
  const runtime::Network network(backend, graph, device::DataType::kFloat32, layers);
  runtime::Predictor predictor(network, {1, std::size_t{1} * size.area() * channels});
  std::vector<MagnitudeHistogram> histograms(layers.size());
  for (int image = 0; image < images.count; ++image) {
    predictor.predict({image::to_pixel_bytes(images.next(), channels), warps});
    for (std::size_t i = 0; i < layers.size(); ++i) {
      const std::vector<float> values = predictor.read_watched(i);
      if (!model_io::all_finite(values)) {
        throw InputError("layer {} gives NaN or infinity; use a model from an earlier epoch",
                         graph[layers[i]].name);
      }
      histograms[i].add(values);
    }
  }

  // Input tensors get the full range, so that images brighter than these are not clipped.
  graph::Ranges ranges;
  for (graph::LayerId id = 0; id < graph.size(); ++id) {
    if (is_image(graph, id)) ranges[graph[id].name] = 1;
  }
  for (std::size_t i = 0; i < layers.size(); ++i) {
    ranges[graph[layers[i]].name] = histograms[i].best_range();
  }
  return ranges;
}

}  // namespace dnv2::exporter
