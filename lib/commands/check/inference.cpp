#include <fmt/ranges.h>

#include <string>
#include <vector>

#include "base/diagnostics.h"
#include "base/log.h"
#include "base/memory.h"
#include "commands/check/check.h"
#include "commands/check/images.h"
#include "compute/runtime/dry_run.h"
#include "compute/runtime/predictor.h"
#include "detect/detector/model_loading.h"
#include "image/media_search.h"
#include "image/video.h"

namespace dnv2::check {
namespace {

void describe_model(const detect::InferenceModel& model) {
  std::vector<std::string> labels;
  labels.reserve(model.spec.reported_classes.size());
  for (const int index : model.spec.reported_classes) {
    labels.push_back(model.spec.classes[index].label);
  }
  log::info("{} has {} parameters, turns a {}x{} input into {}x{} cells, and will report {}",
            model.spec.model.string(), graph::count_parameters(model.graph).total,
            model.spec.input_size.width, model.spec.input_size.height, model.graph.grid().width,
            model.graph.grid().height, fmt::join(labels, ", "));
}

void describe_memory(const detect::InferenceModel& model, const device::Backend& backend) {
  const spec::Inference& spec = model.spec;
  runtime::DryRun dry_run(backend);
  const runtime::Network network(dry_run, model.graph, device::DataType::kFloat32);
  const std::size_t image_bytes = std::size_t{1} * spec.input_size.area() * spec.channels;
  const runtime::Predictor predictor(network, {spec.batch_size, spec.batch_size * image_bytes});
  log::info(
      "A batch of {} needs {} on {}, where {} is free", spec.batch_size,
      format_bytes(dry_run.device_bytes() + dry_run.workspace().least + backend.library_bytes(1)),
      backend.description(), format_bytes(backend.free_bytes().value_or(free_host_bytes())));
}

}  // namespace

Result check(const spec::Inference& inference, const Options& options) {
  Diagnostics diagnostics;
  diagnostics.attempt([&] {
    const detect::InferenceModel model =
        detect::fit_to_inference(inference, model_io::read_model(inference.model));
    describe_model(model);
    describe_memory(model, *options.open_backend());
  });
  if (!options.images.empty()) {
    diagnostics.attempt([&] {
      const image::Media media = image::find_media({options.images});
      decode_all(image::inspect_images(media.images), options.threads, image::read_rgb);
      for (const std::filesystem::path& video : media.videos) image::inspect_video(video);
    });
  }
  return {.mistakes = std::move(diagnostics)};
}

}  // namespace dnv2::check
