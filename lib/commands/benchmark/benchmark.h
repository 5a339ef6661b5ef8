// The benchmark command. It writes no results, and ends with "Train Samples / sec: X".
#pragma once

#include "compute/device/backend.h"
#include "spec/experiment.h"
#include "training/setup/options.h"

namespace dnv2::benchmark {

// Takes real training steps, the loader's work included, and prints where their time goes, and
// what one of them would ask of `gpu`.
void benchmark_steps(const spec::Experiment& experiment, const training::Options& flags, int steps,
                     device::Backend& backend, const device::Planner& gpu);

// Prints how fast the loader alone delivers that many batches: without its cache, while it fills
// the cache, and from the cache. Decoding their images, and nothing else, is the yardstick.
void benchmark_loader(const spec::Experiment& experiment, const training::Options& options,
                      int steps, device::Backend& backend);

}  // namespace dnv2::benchmark
