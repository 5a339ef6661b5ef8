#include "commands/benchmark/benchmark.h"

#include <future>
#include <vector>

#include "base/log.h"
#include "base/memory.h"
#include "base/worker_pool.h"
#include "commands/benchmark/time_table.h"
#include "compute/runtime/dry_run.h"
#include "data/loader/loader.h"
#include "detect/targets/task_cost.h"
#include "image/image.h"
#include "model/graph/compute.h"
#include "training/preflight/memory_check.h"
#include "training/setup/cache_memory.h"
#include "training/setup/initial_model.h"
#include "training/setup/schedule.h"
#include "training/setup/step_settings.h"

namespace dnv2::benchmark {
namespace {

// The first step loads the libraries' code, and on a GPU the second records the step.
constexpr int kWarmUpSteps = 2;

// What both benchmarks start from.
struct Rehearsal {
  const spec::Experiment& experiment;
  const training::Options& options;
  device::Backend& backend;
  training::TrainingData data{data::load_split(experiment, data::Split::kTraining)};
  graph::Graph graph = training::initial_model(experiment);
  Size grid = graph.grid();

  int batch_size() const { return experiment.training.images_per_rank_and_step(); }
  int channels() const { return experiment.augmentation.preprocessing.channels; }

  training::CacheMemory make_cache(std::size_t free_bytes) const {
    return {data, channels(), training::cache_budget(options.cache_gigabytes, free_bytes)};
  }

  loader::Loader start_loader(std::span<std::byte> cache) const {
    return {experiment,
            data.training,
            backend,
            {.batch_size = batch_size(),
             .grid = grid,
             .threads = options.loader_threads,
             .cache = cache}};
  }

  double images_per_second(int steps, Seconds time) const {
    return 1.0 * steps * batch_size() / time.count();
  }
};

struct StepTimes {
  Seconds all{};
  Seconds waiting{};  // for the loader
};

// As the trainer does, it queues each step before it collects the last.
StepTimes take_steps(int steps, float rate, loader::Loader& loader, runtime::Learner& learner) {
  StepTimes times;
  const Stopwatch all;
  for (int step = 0; step < steps; ++step) {
    const Stopwatch waiting;
    const loader::Batch& batch = loader.next();
    times.waiting += waiting.elapsed();
    learner.start_step({batch.pixels, batch.warps}, {batch.targets}, rate);
    if (step > 0) learner.finish_step();
  }
  learner.finish_step();
  times.all = all.elapsed();
  return times;
}

// Counted, not measured, so it is the same on any machine.
std::string describe_gpu_step(const spec::Experiment& experiment, const training::Options& options,
                              const graph::Graph& graph, const device::Planner& gpu) {
  const auto precision = options.use_amp ? gpu.narrow_type() : device::DataType::kFloat32;
  runtime::DryRun dry_run(gpu);
  runtime::Network network(dry_run, graph, precision);
  const runtime::Learner learner(network, {experiment.training.batch_size},
                                 training::step_settings(experiment.training, options.use_amp));
  const device::Work work = learner.work_of_step();
  return fmt::format("\nOn one GPU in {}, a step is {} launches, {:.2f} GB and {:.1f} GFLOP",
                     device::name_of(precision), work.launches, work.bytes / 1e9, work.flops / 1e9);
}

Seconds time_to_decode(const Rehearsal& rehearsal, int steps) {
  const std::vector<data::Frame>& frames = rehearsal.data.training;
  const std::vector<std::size_t> order =
      loader::epoch_order(rehearsal.experiment.random_seed, 0, frames.size());
  const auto decode = [&](std::size_t sample) {
    const data::Frame& frame = frames[order[sample % order.size()]];
    thread_local std::vector<std::uint8_t> pixels;
    pixels.resize(rehearsal.channels() * frame.size.area());
    image::decode_image(frame.image_path, frame.size, rehearsal.channels(), pixels,
                        frame.orientation);
  };

  const Stopwatch stopwatch;
  WorkerPool workers(rehearsal.options.loader_threads);
  std::vector<std::future<void>> tasks(std::size_t{1} * steps * rehearsal.batch_size());
  for (std::size_t sample = 0; sample < tasks.size(); ++sample) {
    tasks[sample] = workers.submit([=] { decode(sample); });
  }
  wait_for(std::move(tasks));
  return stopwatch.elapsed();
}

Seconds time_to_load(const Rehearsal& rehearsal, int steps, std::span<std::byte> cache) {
  loader::Loader loader = rehearsal.start_loader(cache);
  const Stopwatch stopwatch;
  for (int step = 0; step < steps; ++step) loader.next();
  return stopwatch.elapsed();
}

}  // namespace

void benchmark_steps(const spec::Experiment& experiment, const training::Options& flags, int steps,
                     device::Backend& backend, const device::Planner& gpu) {
  const training::Options options = training::with_precision_of(experiment, flags);
  Rehearsal rehearsal{experiment, options, backend};
  const device::DataType precision = training::choose_precision(backend, options.use_amp);
  const training::CacheMemory cache = rehearsal.make_cache(
      training::check_memory({experiment, rehearsal.data, rehearsal.graph, backend, precision,
                              options.loader_threads, 1, 1, /*saves=*/false}));
  runtime::Network network(backend, std::move(rehearsal.graph), precision);
  loader::Loader loader = rehearsal.start_loader(cache.training());
  runtime::Learner learner(network, {experiment.training.batch_size, loader.max_pixel_bytes()},
                           training::step_settings(experiment.training, options.use_amp));
  learner.objective().set_class_weights(
      detect::class_weights(experiment, detect::initial_objective_weights(experiment)));

  const Size size = network.graph().input_shape().size;
  log::info("The network has {} parameters, {:.2f} G multiply-adds an image and stride {}",
            count_parameters(network.graph()).total, multiply_adds(network.graph()) / 1e9,
            network.graph().stride());
  log::info("Timing {} steps: {} images of {}x{}, in {} on {}", steps, rehearsal.batch_size(),
            size.width, size.height, device::name_of(precision), backend.description());
  const float rate = training::learning_rate(experiment.training, {}, 0);
  take_steps(kWarmUpSteps, rate, loader, learner);
  const StepTimes times = take_steps(steps, rate, loader, learner);

  const std::vector<runtime::Timing> timings = learner.profile();
  log::debug("Each operation:\n{}", format_operations(timings));
  log::print(format_time_table(timings, times.all / steps, times.waiting / steps));
  log::print(describe_gpu_step(experiment, options, network.graph(), gpu));
  log::print(
      fmt::format("Train Samples / sec: {:.3f}", rehearsal.images_per_second(steps, times.all)));
}

void benchmark_loader(const spec::Experiment& experiment, const training::Options& options,
                      int steps, device::Backend& backend) {
  const Rehearsal rehearsal{experiment, options, backend};
  const training::CacheMemory cache = rehearsal.make_cache(free_host_bytes());
  log::info("Timing {} batches of {} images on {} threads", steps, rehearsal.batch_size(),
            options.loader_threads);
  const auto report = [&](std::string_view what, Seconds time) {
    log::print(fmt::format("{}: {:.3f}", what, rehearsal.images_per_second(steps, time)));
  };
  report("Images / sec, only decoding", time_to_decode(rehearsal, steps));
  report("Images / sec, without the cache", time_to_load(rehearsal, steps, {}));
  report("Images / sec, filling the cache", time_to_load(rehearsal, steps, cache.training()));
  report("Train Samples / sec", time_to_load(rehearsal, steps, cache.training()));
}

}  // namespace dnv2::benchmark
