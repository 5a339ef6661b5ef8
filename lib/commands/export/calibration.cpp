#include "commands/export/calibration.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <span>
#include <system_error>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/log.h"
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
    return data::images_in_folder(settings.image_folder, input, deployment.fitting,
                                  deployment.pixel_range);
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
    throw InputError(
        "{}\n{}To calibrate without that dataset, give a folder with {}", error.what(),
        experiment.source.folder.empty()
            ? ""
            : "If the model has left its results folder, give the training spec with -e. ",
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

constexpr int kLevels = 128;

double times_log(double count) { return count > 0 ? count * std::log(count) : 0; }

// Returns the KL divergence of P from Q when the range ends after `kept` bins. P is those bins,
// with the clipped counts added to the last. Q is the unclipped bins merged into 128 levels, each
// spread evenly over its non-empty bins. `entropy_terms` holds times_log() of each count.
double divergence(std::span<const std::int64_t> counts, std::span<const double> entropy_terms,
                  int kept, double total) {
  const double clipped = std::reduce(counts.begin() + kept, counts.end(), 0.0);
  double sum = std::reduce(entropy_terms.begin(), entropy_terms.begin() + kept - 1) +
               times_log(static_cast<double>(counts[kept - 1]) + clipped);
  for (int level = 0; level < kLevels; ++level) {
    const int first = level * kept / kLevels;
    const auto bins = counts.subspan(first, (level + 1) * kept / kLevels - first);
    const double mass = std::reduce(bins.begin(), bins.end(), 0.0);
    const double added = level == kLevels - 1 ? clipped : 0;
    if (mass + added == 0) continue;
    if (mass == 0) return std::numeric_limits<double>::infinity();
    const auto in_use =
        std::ssize(bins) - std::ranges::count(bins, 0) + (added > 0 && bins.back() == 0 ? 1 : 0);
    sum -= (mass + added) * std::log(mass / static_cast<double>(in_use));
  }
  return sum / total + std::log(1 - clipped / total);
}

// A histogram of absolute values. Its bins widen as larger values arrive, so one pass is enough.
class MagnitudeHistogram {
 public:
  static constexpr int kBins = 2048;

  // Counts values, which must be finite. Skips zeros, since every range represents them exactly.
  void add(std::span<const float> values);

  // Returns the range whose 128 levels best preserve the distribution of the clipped values, by
  // Kullback–Leibler divergence. Returns 0 if all values were zero.
  float best_range() const;

 private:
  void widen_for(float magnitude);

  std::vector<std::int64_t> counts_ = std::vector<std::int64_t>(kBins);
  double bin_width_ = 0;
  float largest_ = 0;
};

void MagnitudeHistogram::add(std::span<const float> values) {
  for (const float value : values) largest_ = std::max(largest_, std::abs(value));
  if (largest_ == 0) return;
  widen_for(largest_);
  const double bins_per_unit = 1 / bin_width_;
  for (const float value : values) {
    const int bin = std::min(static_cast<int>(std::abs(value) * bins_per_unit), kBins - 1);
    counts_[bin] += value != 0 ? 1 : 0;
  }
}

void MagnitudeHistogram::widen_for(float magnitude) {
  if (bin_width_ == 0) bin_width_ = double{magnitude} / kBins;
  for (; bin_width_ * kBins < magnitude; bin_width_ *= 2) {
    for (int bin = 1; bin < kBins; ++bin) counts_[bin / 2] += std::exchange(counts_[bin], 0);
  }
}

float MagnitudeHistogram::best_range() const {
  if (largest_ == 0) return 0;
  const int used = std::min(static_cast<int>(largest_ / bin_width_) + 1, kBins);
  const auto counts = std::span(counts_).first(used);
  const double total = std::reduce(counts.begin(), counts.end(), 0.0);
  std::vector<double> entropy_terms(used);
  std::ranges::transform(counts, entropy_terms.begin(), times_log);

  int best = used;
  double least = std::numeric_limits<double>::infinity();
  for (int kept = used; kept >= kLevels; --kept) {
    const double loss = divergence(counts, entropy_terms, kept, total);
    if (loss < least) {
      least = loss;
      best = kept;
    }
  }
  return std::min(static_cast<float>(best * bin_width_), largest_);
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

  // The input image's INT8 range is fixed at 1, so that no brighter image is clipped later.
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
