// The benchmark command. It writes no files.
#pragma once

#include "compute/runtime/program.h"
#include "model/graph/graph.h"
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

// The time that a network takes for a batch, from the pixels in host memory to its outputs there.
struct InferenceResult {
  int batch_size = 1;
  Seconds median{};
  Seconds slow{};                // the 95th percentile
  double images_per_second = 0;  // with the next batch queued while one runs
};

// Times `steps` batches of noise, at each of these sizes.
std::vector<InferenceResult> benchmark_inference(const graph::Graph& graph,
                                                 std::span<const int> batch_sizes, int steps,
                                                 bool use_amp, device::Backend& backend);

// Times real training steps, including the loader's work.
StepResult benchmark_steps(const spec::Experiment& experiment, const training::Options& flags,
                           int steps, device::Backend& backend, const device::Planner& gpu);

// Times the loader alone, over `steps` batches.
LoaderResult benchmark_loader(const spec::Experiment& experiment, const training::Options& options,
                              int steps, device::Backend& backend);

// These also set the result of --json. For training, the output ends with "Train Samples / sec: X".
void print_result(std::span<const InferenceResult> results);
void print_result(const StepResult& result);
void print_result(const LoaderResult& result);

}  // namespace dnv2::benchmark
