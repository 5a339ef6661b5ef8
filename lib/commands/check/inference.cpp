#include <fmt/ranges.h>

#include <string>
#include <vector>

#include "base/diagnostics.h"
#include "base/log.h"
#include "base/memory.h"
#include "commands/check/check.h"
#include "commands/check/decoding.h"
#include "compute/runtime/dry_run.h"
#include "compute/runtime/predictor.h"
#include "detect/detector/plan.h"

namespace dnv2::check {
namespace {

void describe_model(const detect::Plan& plan) {
  std::vector<std::string> labels;
  labels.reserve(plan.spec.reported_classes.size());
  for (const int index : plan.spec.reported_classes) {
    labels.push_back(plan.spec.classes[index].label);
  }
  log::info("{} has {} parameters, turns a {}x{} input into {}x{} cells, and will report {}",
            plan.spec.model.string(), graph::count_parameters(plan.graph).total,
            plan.spec.input_size.width, plan.spec.input_size.height, plan.graph.grid().width,
            plan.graph.grid().height, fmt::join(labels, ", "));
}

void describe_memory(const detect::Plan& plan, const device::Backend& backend) {
  const spec::Inference& spec = plan.spec;
  runtime::DryRun dry_run(backend);
  const runtime::Network network(dry_run, plan.graph, device::DataType::kFloat32);
  const std::size_t image_bytes = std::size_t{1} * spec.input_size.area() * spec.channels;
  const runtime::Predictor predictor(network, {spec.batch_size, spec.batch_size * image_bytes});
  log::info(
      "A batch of {} needs {} on {}, where {} is free", spec.batch_size,
      format_bytes(dry_run.device_bytes() + dry_run.workspace().least + backend.library_bytes(1)),
      backend.description(), format_bytes(backend.free_bytes().value_or(free_host_bytes())));
}

}  // namespace

void check(const spec::Inference& inference, const Options& options) {
  Diagnostics diagnostics;
  diagnostics.attempt([&] {
    const detect::Plan plan = detect::plan_model(inference, model_io::read_model(inference.model));
    describe_model(plan);
    describe_memory(plan, *options.open_backend());
  });
  if (!options.images.empty()) {
    diagnostics.attempt(
        [&] { decode_all(image::list_images(options.images), options.threads, image::read_rgb); });
  }
  diagnostics.report();
}

}  // namespace dnv2::check
