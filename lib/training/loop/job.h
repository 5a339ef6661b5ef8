// The train command.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "compute/device/backend.h"
#include "distributed/comm/ranks.h"
#include "distributed/comm/reducers.h"
#include "spec/experiment.h"
#include "training/setup/options.h"

namespace dnv2::training {

// What a job needs from its caller. It asks only when the time has come: a mistake in the spec
// belongs in status.json, and a finished run needs no device.
struct Providers {
  std::function<spec::Experiment()> load_spec;
  std::function<std::unique_ptr<device::Backend>()> open_backend;
  std::function<std::unique_ptr<device::GradientReducer>(comm::Ranks&, device::Backend&)>
      connect_reducer = comm::connect_reducer;
};

// Every rank calls this. It trains to the end, from the folder's newest checkpoint if it has one,
// and writes RESULTS/weights/NAME.hdf5. After a stop signal it saves, and throws Interrupted.
void train(const Options& options, const Providers& providers, comm::Ranks& ranks);

// Ends status.json with a failure if the run was killed before it could do so. A folder that is
// locked belongs to another run, and is left alone.
void record_death(const std::filesystem::path& results_folder);

}  // namespace dnv2::training
