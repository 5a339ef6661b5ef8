#include "training/checkpoint/format.h"

#include <crc32c/crc32c.h>

#include <bit>
#include <cstring>

#include "checkpoint/checkpoint.pb.h"
#include "model/io/bounded_message.h"
#include "training/checkpoint/stored_network.h"

namespace dnv2::checkpoint {
namespace {

// Every format version has this layout: magic, version, body, and a CRC-32C of those three.
constexpr std::string_view kMagic = "DNV2CKPT";
constexpr std::size_t kWordBytes = sizeof(std::uint32_t);
constexpr std::size_t kHeaderBytes = kMagic.size() + kWordBytes;

static_assert(std::endian::native == std::endian::little);

void append_word(std::string& bytes, std::uint32_t word) {
  bytes.append(reinterpret_cast<const char*>(&word), kWordBytes);
}

std::uint32_t word_at(std::string_view bytes, std::size_t offset) {
  std::uint32_t word = 0;
  std::memcpy(&word, bytes.data() + offset, kWordBytes);
  return word;
}

using StoredObjectives = google::protobuf::RepeatedPtrField<stored::PerObjective>;

void store(const std::vector<PerObjective>& values, StoredObjectives& out) {
  for (const PerObjective& value : values) {
    stored::PerObjective& entry = *out.Add();
    entry.set_cov(value.cov);
    entry.set_bbox(value.bbox);
  }
}

void store(const Setup& setup, stored::Setup& out) {
  out.set_spec_text(setup.spec_text);
  out.mutable_class_names()->Assign(setup.class_names.begin(), setup.class_names.end());
  out.set_data_digest(setup.data_digest);
  out.set_ranks(setup.ranks);
  out.set_device(setup.device);
  out.set_use_amp(setup.use_amp);
  out.set_initial_scale_exponent(setup.initial_scale_exponent);
  out.set_validation_digest(setup.validation_digest);
  out.set_files_digest(setup.files_digest);
  out.set_pretrained_digest(setup.pretrained_digest);
  out.set_scores_exactly(setup.scores_exactly);
  out.mutable_trained_frames()->Assign(setup.trained_frames.begin(), setup.trained_frames.end());
}

void store(const EarlyStopping& state, stored::EarlyStopping& out) {
  if (state.best_cost) out.set_best_cost(*state.best_cost);
  out.set_best_epoch(state.best_epoch);
  if (state.annealing_since) out.set_annealing_since(*state.annealing_since);
  out.set_stopped(state.stopped);
}

void store(const Progress& progress, stored::Progress& out) {
  out.set_steps(progress.steps);
  out.set_epochs(progress.epochs);
  stored::EpochTotals& epoch = *out.mutable_epoch();
  epoch.set_samples(progress.epoch.samples);
  epoch.set_applied_steps(progress.epoch.applied_steps);
  epoch.set_loss(progress.epoch.loss);
  store(progress.epoch.costs, *epoch.mutable_costs());
  store(progress.objective_weights, *out.mutable_objective_weights());
  if (progress.best_map) out.set_best_map(*progress.best_map);
  store(progress.early_stopping, *out.mutable_early_stopping());
  out.set_is_final(progress.is_final);
  for (const auto [nms, dbscan] : progress.thresholds) {
    stored::BestThreshold& entry = *out.add_thresholds();
    entry.set_nms(nms);
    entry.set_dbscan(dbscan);
  }
}

void store(const device::StepState& state, stored::Optimizer& out) {
  out.set_scale_exponent(state.scale_exponent);
  out.set_updates(state.updates);
  out.set_skipped_steps(state.skipped_steps);
  out.set_good_steps(state.good_steps);
}

template <typename T>
std::optional<T> if_present(bool present, T value) {
  return present ? std::optional(value) : std::nullopt;
}

std::vector<PerObjective> load(const StoredObjectives& entries) {
  std::vector<PerObjective> values;
  for (const stored::PerObjective& entry : entries) values.push_back({entry.cov(), entry.bbox()});
  return values;
}

Setup load(const stored::Setup& setup) {
  return {.spec_text = setup.spec_text(),
          .class_names = {setup.class_names().begin(), setup.class_names().end()},
          .data_digest = setup.data_digest(),
          .ranks = setup.ranks(),
          .device = setup.device(),
          .use_amp = setup.use_amp(),
          .initial_scale_exponent = setup.initial_scale_exponent(),
          .validation_digest = setup.validation_digest(),
          .files_digest = setup.files_digest(),
          .pretrained_digest = setup.pretrained_digest(),
          .scores_exactly = setup.scores_exactly(),
          .trained_frames = {setup.trained_frames().begin(), setup.trained_frames().end()}};
}

EarlyStopping load(const stored::EarlyStopping& state) {
  return {.best_cost = if_present(state.has_best_cost(), state.best_cost()),
          .best_epoch = state.best_epoch(),
          .annealing_since = if_present(state.has_annealing_since(), state.annealing_since()),
          .stopped = state.stopped()};
}

Progress load(const stored::Progress& progress) {
  const stored::EpochTotals& epoch = progress.epoch();
  std::vector<BestThreshold> thresholds;
  for (const auto& entry : progress.thresholds())
    thresholds.push_back({entry.nms(), entry.dbscan()});
  return {.steps = progress.steps(),
          .epochs = progress.epochs(),
          .epoch = {epoch.samples(), epoch.applied_steps(), epoch.loss(), load(epoch.costs())},
          .objective_weights = load(progress.objective_weights()),
          .best_map = if_present(progress.has_best_map(), progress.best_map()),
          .early_stopping = load(progress.early_stopping()),
          .is_final = progress.is_final(),
          .thresholds = std::move(thresholds)};
}

device::StepState load(const stored::Optimizer& state) {
  return {.scale_exponent = state.scale_exponent(),
          .updates = state.updates(),
          .skipped_steps = state.skipped_steps(),
          .good_steps = state.good_steps()};
}

// Loads everything but the network, which `checkpoint` must already hold.
void load_run(const stored::Checkpoint& body, Checkpoint& checkpoint) {
  checkpoint.setup = load(body.setup());
  checkpoint.progress = load(body.progress());
  checkpoint.learning.optimizer = load(body.optimizer());

  const Progress& progress = checkpoint.progress;
  const std::size_t classes = checkpoint.learning.weights.class_count();
  if (checkpoint.setup.class_names.size() != classes || progress.epoch.costs.size() != classes ||
      progress.objective_weights.size() != classes) {
    throw InputError("its tables do not have one entry for each of its {} classes", classes);
  }
  if (progress.steps < 0 || progress.epochs < 0 || progress.epoch.samples < 0) {
    throw InputError("its position is negative");
  }
}

}  // namespace

std::string encode(const Checkpoint& checkpoint) {
  stored::Checkpoint body;
  store(checkpoint.setup, *body.mutable_setup());
  store(checkpoint.progress, *body.mutable_progress());
  store(checkpoint.learning.optimizer, *body.mutable_optimizer());
  store_network(checkpoint.learning, body);

  std::string bytes(kMagic);
  bytes.reserve(kHeaderBytes + body.ByteSizeLong() + kWordBytes);
  append_word(bytes, kFormatVersion);
  if (!body.AppendToString(&bytes)) throw Error("the checkpoint is larger than the limit of 2 GiB");
  append_word(bytes, crc32c::Crc32c(bytes));
  return bytes;
}

void verify(std::string_view bytes, std::string_view name) {
  if (bytes.size() < kHeaderBytes + kWordBytes || !bytes.starts_with(kMagic)) {
    throw Damaged("{} does not begin as a checkpoint does", name);
  }
  const std::size_t end = bytes.size() - kWordBytes;
  if (crc32c::Crc32c(bytes.substr(0, end)) != word_at(bytes, end)) {
    throw Damaged("{} is cut short or damaged: its checksum does not match", name);
  }
  if (const std::uint32_t version = word_at(bytes, kMagic.size()); version > kFormatVersion) {
    throw InputError(
        "{} has checkpoint format {}, and this program reads formats up to {}; resume it with the "
        "newer detectnet_v2 that wrote it",
        name, version, kFormatVersion);
  }
}

Checkpoint decode(std::string_view bytes, std::string_view name) {
  verify(bytes, name);
  stored::Checkpoint body;
  try {
    if (!model_io::parse_bounded(
            bytes.substr(kHeaderBytes, bytes.size() - kHeaderBytes - kWordBytes), body)) {
      throw InputError("its body cannot be parsed");
    }
    Checkpoint checkpoint{.learning = load_network(body)};
    load_run(body, checkpoint);
    return checkpoint;
  } catch (const InputError& fault) {
    throw InputError("{} is not a checkpoint that detectnet_v2 wrote: {}", name, fault.what());
  }
}

}  // namespace dnv2::checkpoint
