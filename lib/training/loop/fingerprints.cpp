#include "training/loop/fingerprints.h"

#include "base/digest.h"
#include "base/ledger.h"
#include "base/liveness.h"
#include "training/setup/step_settings.h"

namespace dnv2::training {
namespace {

// Hashes the frames' sizes, labels and file names, but not folders, so that a dataset may be moved.
std::uint64_t digest_of(const std::vector<data::Frame>& frames) {
  Digest digest;
  for (const data::Frame& frame : frames) {
    digest.add(file_name(frame.image_path));
    digest.add(frame.size.width, frame.size.height, frame.boxes.size());
    for (const auto& [class_index, box] : frame.boxes) {
      digest.add(class_index, box.x1, box.y1, box.x2, box.y2);
    }
    for (const auto& [class_index, box, is_crowd] : frame.ignored) {
      digest.add(class_index, box.x1, box.y1, box.x2, box.y2, is_crowd ? 1 : 0);
    }
  }
  return digest.value();
}

std::string describe_frames(const std::vector<data::Frame>& frames) {
  return fmt::format("{} frames, digest {:016x}", frames.size(), digest_of(frames));
}

std::string device_kind(const device::Backend& backend) { return backend.is_gpu() ? "GPU" : "CPU"; }

// Hashes each image file's size and not its content, as reading them would take a whole epoch.
std::uint64_t digest_of_files(const TrainingData& data) {
  Digest digest;
  for (const auto* frames : {&data.training, &data.validation}) {
    for (const data::Frame& frame : *frames) {
      std::error_code absent;
      digest.add(std::filesystem::file_size(frame.image_path, absent), frame.orientation);
      for (const auto& [rule, box] : frame.regions)
        digest.add(rule, box.x1, box.y1, box.x2, box.y2);
      note_progress();
    }
  }
  return digest.value();
}

// Hashes the pretrained file or its hf:// name. Returns 0 if the file is gone, as a resume allows.
std::uint64_t digest_of_pretrained(const std::filesystem::path& source) {
  if (source.string().starts_with("hf://")) return digest_of_content(source.string());
  std::error_code absent;
  return std::filesystem::is_regular_file(source, absent) ? digest_of_file(source) : 0;
}

comm::NamedValue digest_of(const std::vector<float>& weights, const runtime::Network& network) {
  Digest digest;
  digest.add_bytes(std::as_bytes(std::span(weights)));
  const std::vector<float> statistics = network.statistics().read();
  const int ranges = network.statistics_layout().range_count();
  for (const float range : std::span(statistics).last(ranges)) digest.add(range);
  return {"the weights", fmt::format("digest {:016x}", digest.value())};
}

}  // namespace

std::set<std::uint64_t> keys_of(const std::vector<data::Frame>& frames) {
  std::set<std::uint64_t> keys;
  for (const data::Frame& frame : frames) {
    Digest key;
    std::error_code absent;
    key.add(file_name(frame.image_path));
    key.add(std::filesystem::file_size(frame.image_path, absent));
    keys.insert(key.value());
    note_progress();
  }
  return keys;
}

checkpoint::Setup inputs_of(const spec::Experiment& experiment, const TrainingData& data) {
  return {.spec_text = experiment.source.text,
          .class_names = spec::class_names(experiment),
          .data_digest = digest_of(data.training),
          .validation_digest = digest_of(data.validation),
          .files_digest = digest_of_files(data),
          .pretrained_digest = digest_of_pretrained(experiment.model.pretrained_model_file),
          .scores_exactly = experiment.evaluation.is_exact};
}

checkpoint::Setup setup_of(const spec::Experiment& experiment, const Options& options,
                           const TrainingData& data, int ranks, const device::Backend& backend) {
  checkpoint::Setup setup = inputs_of(experiment, data);
  setup.trained_frames = keys_of(data.training);
  for (const std::uint64_t key : keys_of(data.validation)) setup.trained_frames.erase(key);
  setup.ranks = ranks;
  setup.device = device_kind(backend);
  setup.use_amp = options.use_amp;
  setup.initial_scale_exponent =
      loss_scaling(experiment.training.cost_scaling, options.use_amp).initial_exponent;
  return setup;
}

std::vector<comm::NamedValue> inputs_to_compare(const spec::Experiment& experiment,
                                                const Options& options) {
  return {{"the program's version", DNV2_VERSION},
          {"the spec", experiment.source.text},
          {"the flags",
           fmt::format("--use_amp {}\n--enable_determinism {}\n--checkpoint_every {}",
                       options.use_amp, options.deterministic, options.checkpoint_every.count())}};
}

std::vector<comm::NamedValue> plan_to_compare(const TrainingData& data,
                                              const runtime::Network& network,
                                              const runtime::Learner& learner) {
  std::string buckets;
  for (const runtime::GradientRange& bucket : learner.buckets()) {
    buckets += fmt::format("a bucket of gradients {} to {}\n", bucket.begin, bucket.end);
  }
  return {{"the training data", describe_frames(data.training)},
          {"the validation data", describe_frames(data.validation)},
          {"the device", device_kind(network.backend())},
          {"the schedule of collectives", buckets},
          digest_of(network.weights().read(), network)};
}

comm::NamedValue weights_to_compare(const runtime::Learner& learner) {
  std::vector<float> weights = learner.network().weights().read();
  const std::vector<device::WeightGroup> groups = learner.optimizer().groups().read();
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (groups[i / device::kChannelGroup].muon_group >= 0) weights[i] = 0;
  }
  return digest_of(weights, learner.network());
}

}  // namespace dnv2::training
