#include "train/fingerprints.h"

#include "base/digest.h"
#include "train/arithmetic.h"

namespace dnv2::train {
namespace {

// An image goes by its file's name, so that a dataset may move.
std::uint64_t digest_of(const std::vector<dataset::Frame>& frames) {
  Digest digest;
  for (const dataset::Frame& frame : frames) {
    digest.add(file_name(frame.image_path));
    digest.add(frame.size.width, frame.size.height, frame.boxes.size());
    for (const auto& [class_index, box] : frame.boxes) {
      digest.add(class_index, box.x1, box.y1, box.x2, box.y2);
    }
  }
  return digest.value();
}

std::string describe_frames(const std::vector<dataset::Frame>& frames) {
  return fmt::format("{} frames, digest {:016x}", frames.size(), digest_of(frames));
}

std::string device_kind(const device::Backend& backend) { return backend.is_gpu() ? "GPU" : "CPU"; }

}  // namespace

checkpoint::Setup setup_of(const spec::Experiment& experiment, const Options& options,
                           const TrainingData& data, int ranks, const device::Backend& backend) {
  const device::LossScaling scaling =
      loss_scaling(experiment.training.cost_scaling, options.use_amp);
  return {.spec_text = experiment.source.text,
          .class_names = spec::class_names(experiment),
          .data_digest = digest_of(data.training),
          .ranks = ranks,
          .device = device_kind(backend),
          .use_amp = options.use_amp,
          .initial_scale_exponent = scaling.initial_exponent,
          .validation_digest = digest_of(data.validation)};
}

std::vector<comm::Fact> input_facts(const spec::Experiment& experiment, const Options& options) {
  return {{"the program's version", DNV2_VERSION},
          {"the spec", experiment.source.text},
          {"the flags",
           fmt::format("--use_amp {}\n--enable_determinism {}\n--checkpoint_every {}",
                       options.use_amp, options.deterministic, options.checkpoint_every.count())}};
}

std::vector<comm::Fact> plan_facts(const TrainingData& data, const runtime::Network& network,
                                   const runtime::Learner& learner) {
  std::string buckets;
  for (const runtime::GradientRange& bucket : learner.buckets()) {
    buckets += fmt::format("a bucket of gradients {} to {}\n", bucket.begin, bucket.end);
  }
  return {{"the training data", describe_frames(data.training)},
          {"the validation data", describe_frames(data.validation)},
          {"the device", device_kind(network.backend())},
          {"the schedule of collectives", buckets},
          weights_fact(network)};
}

comm::Fact weights_fact(const runtime::Network& network) {
  const std::vector<float> weights = network.weights().read();
  Digest digest;
  digest.add_bytes(std::as_bytes(std::span(weights)));
  const std::vector<float> statistics = network.statistics().read();
  const int ranges = network.statistics_layout().range_count();
  for (const float range : std::span(statistics).last(ranges)) digest.add(range);
  return {"the weights", fmt::format("digest {:016x}", digest.value())};
}

}  // namespace dnv2::train
