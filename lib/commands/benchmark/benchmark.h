// The benchmark command. It writes no files, and its output ends with "Train Samples / sec: X".
#pragma once

#include "compute/runtime/program.h"
#include "spec/experiment.h"
#include "training/setup/options.h"

namespace dnv2::benchmark {

struct StepResult {
  std::vector<runtime::Timing> operations;  // the time of each operation in a step
  Seconds step{};                           // mean time of a step
  Seconds waiting{};                        // mean wait for the loader in a step
  double images_per_second = 0;
  // The precision and the counted work that a step would have on a GPU. Counting needs no GPU.
  device::DataType gpu_precision{};
  device::Work gpu_work;
};

// Loader speeds in images per second. `decoding` is the baseline: image decoding alone.
struct LoaderResult {
  double decoding = 0;
  double without_cache = 0;
  double filling_cache = 0;
  double from_cache = 0;
};

// Times real training steps, including the loader's work.
StepResult benchmark_steps(const spec::Experiment& experiment, const training::Options& flags,
                           int steps, device::Backend& backend, const device::Planner& gpu);

// Times the loader alone, over `steps` batches.
LoaderResult benchmark_loader(const spec::Experiment& experiment, const training::Options& options,
                              int steps, device::Backend& backend);

void print_result(const StepResult& result);
void print_result(const LoaderResult& result);

}  // namespace dnv2::benchmark
