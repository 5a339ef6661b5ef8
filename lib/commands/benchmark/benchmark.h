// The benchmark command. It writes no results, and ends with "Train Samples / sec: X".
#pragma once

#include "compute/runtime/program.h"
#include "spec/experiment.h"
#include "training/setup/options.h"

namespace dnv2::benchmark {

struct StepResult {
  std::vector<runtime::Timing> operations;  // of one step
  Seconds step{};                           // the mean
  Seconds waiting{};                        // for the loader, in such a step
  double images_per_second = 0;
  // What a step would ask of a GPU. It is counted and not measured, so it needs none.
  device::DataType gpu_precision{};
  device::Work gpu_work;
};

// In images a second. Decoding the images and doing nothing else is the yardstick.
struct LoaderResult {
  double decoding = 0;
  double without_cache = 0;
  double filling_cache = 0;
  double from_cache = 0;
};

// Takes real training steps, the loader's work included.
StepResult benchmark_steps(const spec::Experiment& experiment, const training::Options& flags,
                           int steps, device::Backend& backend, const device::Planner& gpu);

// Times the loader alone, over that many batches.
LoaderResult benchmark_loader(const spec::Experiment& experiment, const training::Options& options,
                              int steps, device::Backend& backend);

void print_result(const StepResult& result);
void print_result(const LoaderResult& result);

}  // namespace dnv2::benchmark
