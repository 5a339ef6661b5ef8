// Runs a whole training job, for the `train` command.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "compute/device/backend.h"
#include "distributed/comm/ranks.h"
#include "distributed/comm/reducers.h"
#include "spec/experiment.h"
#include "training/setup/options.h"

namespace dnv2::training {

// Factories that a job calls only when it needs their results, so that an error in the spec is
// recorded in status.json, and a finished run opens no device.
struct Providers {
  std::function<spec::Experiment()> load_spec;
  std::function<std::unique_ptr<device::Backend>()> open_backend;
  std::function<std::unique_ptr<device::GradientReducer>(comm::Ranks&, device::Backend&)>
      connect_reducer = comm::connect_reducer;
};

// Trains to the end, resuming from the folder's newest checkpoint if any, and writes
// RESULTS/weights/NAME.hdf5. On a stop signal, saves and throws Interrupted. Every rank calls it.
void train(const Options& options, const Providers& providers, comm::Ranks& ranks);

// Appends a failure to status.json if the run was killed before it could do so. Does nothing if the
// folder is locked, since another run is then using it.
void record_death(const std::filesystem::path& results_folder);

}  // namespace dnv2::training
