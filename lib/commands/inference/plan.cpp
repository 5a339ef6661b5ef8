#include <algorithm>
#include <utility>

#include "base/diagnostics.h"
#include "base/log.h"
#include "commands/inference/inference.h"
#include "image/media_search.h"
#include "image/pixel_range.h"
#include "spec/recorded.h"

namespace dnv2::inference {
namespace {

spec::Inference implied_spec(const model_io::Model& model, const Request& request) {
  if (model.metadata.spec_text.empty()) {
    throw InputError(
        "{} does not record its classes and thresholds, as only models trained by this program "
        "do; give an inference spec with -e",
        request.model.string());
  }
  const auto [channels, size, stride] = model.graph.input_shape();
  return spec::load_implied_inference(
      spec::implied_inference_spec(model.metadata.spec_text, size, channels), request.overrides,
      request.model);
}

void set_confidence(float confidence, spec::Inference& spec) {
  for (const int index : spec.reported_classes) {
    spec::Clustering& clustering = spec.classes[index].clustering;
    if (clustering.algorithm == spec::ClusteringAlgorithm::kDbscan) {
      clustering.dbscan_confidence_threshold = confidence;
      continue;
    }
    if (confidence > 1)
      throw InputError("--conf is {}, but this model's confidences are from 0 to 1", confidence);
    clustering.nms_confidence_threshold = confidence;
    clustering.coverage_threshold = std::min(clustering.coverage_threshold, confidence);
  }
}

void warn_about_contrast(const Plan& plan) {
  std::vector<std::filesystem::path> paths;
  paths.reserve(plan.images.size());
  for (const image::ImageFile& image : plan.images) paths.push_back(image.path);
  const auto lost = image::find_lost_contrast(paths, plan.pixel_range);
  if (!lost) return;
  log::warning(
      "16-bit images such as {} use the values {} to {}, and the model sees only {} of 256 levels, "
      "since it was trained {}. Convert them to 8 bits, or train with that extensions.pixel_range",
      lost->example.string(), lost->in_use.min, lost->in_use.max, lost->levels,
      plan.pixel_range ? fmt::format("on {} to {}", plan.pixel_range->min, plan.pixel_range->max)
                       : "without a range");
}

void find_inputs(const Request& request, Plan& plan) {
  // A dataset of pre-labels holds copies of the inputs, which a second run must not take for more.
  const image::Media media =
      image::find_media(request.inputs, request.format ? request.results_folder / "images" : "");
  if (request.format && !media.videos.empty()) {
    throw InputError(Location{media.videos.front()},
                     "--format labels images; save the frames first, as with ffmpeg -i VIDEO -r 1 "
                     "frames/%06d.jpg");
  }
  plan.root = media.root;
  plan.images = image::inspect_images(media.images, plan.pixel_range);
  Diagnostics diagnostics;
  for (const std::filesystem::path& video : media.videos) {
    diagnostics.attempt([&] { plan.videos.push_back(image::inspect_video(video)); });
  }
  diagnostics.report();
}

}  // namespace

// Ultralytics finds a label by replacing the last "images" in its image's path, so a dataset may
// have only its own folder of that name.
std::filesystem::path Plan::name_of(const std::filesystem::path& input) const {
  std::filesystem::path name;
  for (const std::filesystem::path& part : input.lexically_relative(root)) {
    if (!format || part != "images") name /= part;
  }
  return name;
}

Plan plan_inference(const Request& request) {
  std::optional<spec::Inference> written;
  if (!request.spec.empty()) {
    written = spec::load_inference(request.spec, request.overrides, request.model);
  }
  model_io::Model model = model_io::read_model(written ? written->model : request.model);
  const spec::Inference spec = written ? *written : implied_spec(model, request);
  log::debug("The inference spec:\n{}", spec.source.text);
  Plan plan{detect::fit_to_inference(spec, std::move(model)), request.results_folder,
            request.format};
  if (request.confidence) set_confidence(*request.confidence, plan.spec);
  if (request.tiles) plan.fitting = plan.fitting.tiling();
  if (request.format) plan.spec.writes_labels = true;
  find_inputs(request, plan);
  warn_about_contrast(plan);
  return plan;
}

}  // namespace dnv2::inference
