#include "commands/benchmark/benchmark.h"

#include <future>
#include <vector>

#include "base/log.h"
#include "base/memory.h"
#include "base/worker_pool.h"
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

// The data and network that the step benchmark and the loader benchmark both use.
struct Workload {
  const spec::Experiment& experiment;
  const training::Options& options;
  device::Backend& backend;
  training::TrainingData data{data::load_split(experiment, data::Split::kTraining)};
  graph::Graph graph = training::initial_model(experiment);
  Size grid = graph.grid();

  int batch_size() const { return experiment.training.images_per_rank_and_step(); }
  int channels() const { return experiment.augmentation.preprocessing.channels; }

  training::CacheMemory make_cache(std::size_t free_bytes) const {
    return {data, experiment.augmentation.preprocessing,
            training::cache_budget(options.cache_gigabytes, free_bytes)};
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
  Seconds waiting{};  // time spent waiting for the loader
};

// Times training steps. Like the trainer, it queues each step before finishing the previous one.
StepTimes take_steps(int steps, float rate, loader::Loader& loader, runtime::Learner& learner) {
  StepTimes times;
  const Stopwatch all;
  for (int step = 0; step < steps; ++step) {
    const Stopwatch waiting;
    const loader::Batch& batch = loader.next();
    times.waiting += waiting.elapsed();
    learner.start_step(batch.images, batch.labels, rate);
    if (step > 0) learner.finish_step();
  }
  learner.finish_step();
  times.all = all.elapsed();
  return times;
}

device::Work work_of_step(const spec::Experiment& experiment, const training::Options& options,
                          const graph::Graph& graph, const device::BatchShape& batch,
                          const device::Planner& gpu, device::DataType precision) {
  runtime::DryRun dry_run(gpu);
  runtime::Network network(dry_run, graph, precision);
  const runtime::Learner learner(network, batch,
                                 training::step_settings(experiment, options.use_amp));
  return learner.work_of_step();
}

Seconds time_to_decode(const Workload& workload, int steps) {
  const std::vector<data::Frame>& frames = workload.data.training;
  const std::vector<std::size_t> order =
      loader::epoch_order(workload.experiment.random_seed, 0, frames.size());
  const auto decode = [&](std::size_t sample) {
    const data::Frame& frame = frames[order[sample % order.size()]];
    thread_local std::vector<std::uint8_t> pixels;
    pixels.resize(workload.channels() * frame.size.area());
    image::decode_image(frame.image_path, frame.size, workload.channels(), pixels,
                        frame.orientation,
                        workload.experiment.augmentation.preprocessing.pixel_range);
  };

  const Stopwatch stopwatch;
  WorkerPool workers(workload.options.loader_threads);
  std::vector<std::future<void>> tasks(std::size_t{1} * steps * workload.batch_size());
  for (std::size_t sample = 0; sample < tasks.size(); ++sample) {
    tasks[sample] = workers.submit([=] { decode(sample); });
  }
  wait_for(std::move(tasks));
  return stopwatch.elapsed();
}

Seconds time_to_load(const Workload& workload, int steps, std::span<std::byte> cache) {
  loader::Loader loader = workload.start_loader(cache);
  const Stopwatch stopwatch;
  for (int step = 0; step < steps; ++step) loader.next();
  return stopwatch.elapsed();
}

}  // namespace

StepResult benchmark_steps(const spec::Experiment& experiment, const training::Options& flags,
                           int steps, device::Backend& backend, const device::Planner& gpu) {
  const training::Options options = training::with_precision_of(experiment, flags);
  Workload workload{experiment, options, backend};
  const device::DataType precision = training::choose_precision(backend, options.use_amp);
  const training::CacheMemory cache = workload.make_cache(
      training::check_memory({experiment, workload.data, workload.graph, backend, precision,
                              options.loader_threads, 1, 1, /*saves=*/false}));
  runtime::Network network(backend, std::move(workload.graph), precision);
  loader::Loader loader = workload.start_loader(cache.training());
  const device::BatchShape batch = loader.shape().of_pass(experiment.training.accumulate_steps);
  runtime::Learner learner(network, batch, training::step_settings(experiment, options.use_amp));
  learner.objective().set_class_weights(
      detect::class_weights(experiment, detect::initial_objective_weights(experiment)));

  const Size size = network.graph().input_shape().size;
  log::info("The network has {} parameters, {:.2f} G multiply-adds an image and stride {}",
            count_parameters(network.graph()).total, multiply_adds(network.graph()) / 1e9,
            network.graph().stride());
  log::info("Timing {} steps: {} images of {}x{}, in {} on {}", steps, workload.batch_size(),
            size.width, size.height, device::name_of(precision), backend.description());
  const float rate = training::learning_rate(experiment.training, {}, 0);
  take_steps(kWarmUpSteps, rate, loader, learner);
  const StepTimes times = take_steps(steps, rate, loader, learner);

  const auto on_gpu = options.use_amp ? gpu.narrow_type() : device::DataType::kFloat32;
  return {.operations = learner.profile(),
          .step = times.all / steps,
          .waiting = times.waiting / steps,
          .images_per_second = workload.images_per_second(steps, times.all),
          .gpu_precision = on_gpu,
          .gpu_work = work_of_step(experiment, options, network.graph(), batch, gpu, on_gpu)};
}

LoaderResult benchmark_loader(const spec::Experiment& experiment, const training::Options& options,
                              int steps, device::Backend& backend) {
  const Workload workload{experiment, options, backend};
  const training::CacheMemory cache = workload.make_cache(free_host_bytes());
  log::info("Timing {} batches of {} images on {} threads", steps, workload.batch_size(),
            options.loader_threads);
  const auto rate = [&](Seconds time) { return workload.images_per_second(steps, time); };
  return {.decoding = rate(time_to_decode(workload, steps)),
          .without_cache = rate(time_to_load(workload, steps, {})),
          .filling_cache = rate(time_to_load(workload, steps, cache.training())),
          .from_cache = rate(time_to_load(workload, steps, cache.training()))};
}

}  // namespace dnv2::benchmark
