#include "training/preflight/memory_check.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/log.h"
#include "base/memory.h"
#include "compute/runtime/dry_run.h"
#include "compute/runtime/predictor.h"
#include "compute/runtime/snapshot.h"
#include "data/loader/loader.h"
#include "training/setup/step_settings.h"

namespace dnv2::training {
namespace {

// A save holds the learner's state three times: as graphs, as protobuf and as bytes.
constexpr std::size_t kCopiesInASave = 3;

bool fits_gpu(const Memory& planned, const Memory& free) { return planned.gpu <= free.gpu; }

bool fits(const Memory& planned, const Memory& free) {
  return planned.host <= free.host && fits_gpu(planned, free);
}

// Returns the largest batch size below `too_large` that fits, or 0 if none does.
int largest_batch_below(int too_large, const Workload& workload, const Memory& free) {
  const auto sizes = std::views::iota(1, too_large);
  const auto end = std::ranges::partition_point(
      sizes, [&](int size) { return fits(plan_memory(workload, size), free); });
  return static_cast<int>(end - sizes.begin());
}

[[noreturn]] void refuse_batch(const Workload& workload, const Memory& planned,
                               const Memory& free) {
  const int batch_size = workload.experiment.training.batch_size;
  const int largest = largest_batch_below(batch_size, workload, free);
  const Size size = workload.graph.input_shape().size;
  const bool lacks_gpu = !fits_gpu(planned, free);
  const bool amp_would_help = workload.precision != workload.backend.narrow_type();
  throw InputError(
      workload.experiment.source.locate("training_config.batch_size_per_gpu"),
      "a batch of {} at {}x{} needs {} of {} memory, and {} is free. {}{}", batch_size, size.width,
      size.height, format_bytes(lacks_gpu ? *planned.gpu : planned.host),
      lacks_gpu ? "GPU" : "host", format_bytes(lacks_gpu ? *free.gpu : free.host),
      largest > 0 ? fmt::format("batch_size_per_gpu: {} would fit, and extensions.accumulate_steps "
                                "joins such batches into one step",
                                largest)
                  : "Not even a batch of 1 fits; use a smaller input size or network",
      amp_would_help ? ". --use_amp nearly halves the need" : "");
}

}  // namespace

PlannedMemory plan_memory(const Workload& workload, int batch_size) {
  const auto footprint_of = [&](std::span<const data::Frame> frames, int passes,
                                loader::Mode mode = loader::Mode::kTraining) {
    return loader::footprint_of(workload.experiment, frames,
                                {.mode = mode,
                                 .batch_size = batch_size * passes,
                                 .grid = workload.graph.grid(),
                                 .threads = workload.loader_threads});
  };
  runtime::DryRun dry_run(workload.backend);
  runtime::Network network(dry_run, workload.graph, workload.precision);
  const runtime::StepSettings settings = step_settings(workload.experiment, /*use_amp=*/false);
  const loader::Footprint training = footprint_of(workload.data.training, settings.passes);
  const runtime::Learner learner(network, training.batch.of_pass(settings.passes), settings);

  std::size_t each_rank = training.host_bytes;
  // The loaders for batch-norm statistics and for validation never coexist, so count the larger.
  std::size_t between_epochs = footprint_of(workload.data.training, 1).host_bytes;
  if (!workload.data.validation.empty()) {
    const loader::Footprint validation =
        footprint_of(workload.data.validation, 1, loader::Mode::kEvaluation);
    const runtime::Predictor predictor(network, validation.batch);
    between_epochs = std::max(between_epochs, validation.host_bytes);
  }
  each_rank += between_epochs;
  const std::size_t on_device = dry_run.device_bytes() + dry_run.workspace().least +
                                workload.backend.library_bytes(workload.ranks);
  const std::size_t pinned = dry_run.host_bytes();
  each_rank += pinned + (workload.backend.is_gpu() ? 0 : on_device);

  PlannedMemory planned{{.host = workload.ranks_on_host * each_rank}, dry_run.workspace()};
  if (workload.backend.is_gpu()) planned.gpu = on_device;
  if (workload.saves) {
    const runtime::Snapshot snapshot(learner);
    planned.host += (1 + kCopiesInASave) * (dry_run.host_bytes() - pinned);
  }
  return planned;
}

std::size_t check_memory(const Workload& workload, const Memory& free) {
  PlannedMemory planned = plan_memory(workload, workload.experiment.training.batch_size);
  if (!fits(planned, free)) refuse_batch(workload, planned, free);
  if (planned.gpu) {
    const auto [least, most] = planned.workspace;
    const std::size_t extra = std::min(most - least, *free.gpu - *planned.gpu);
    workload.backend.limit_workspace(least + extra);
    *planned.gpu += extra;
  }
  const std::size_t held = workload.ranks_on_host * resident_bytes();
  log::info("Planned memory: {} of the host's {}{}", format_bytes(held + planned.host),
            format_bytes(held + free.host),
            planned.gpu ? fmt::format(", and {} of the GPU's free {}", format_bytes(*planned.gpu),
                                      format_bytes(*free.gpu))
                        : "");
  return free.host - planned.host;
}

std::size_t check_memory(const Workload& workload) {
  return check_memory(workload, {free_host_bytes(), workload.backend.free_bytes()});
}

}  // namespace dnv2::training
