#include "distributed/launch/launcher.h"

#include <sys/prctl.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <optional>

#include "base/log.h"
#include "base/outcome.h"
#include "base/stop_signal.h"
#include "distributed/launch/cleanup_process.h"
#include "distributed/launch/mpirun.h"

namespace dnv2::launch {
namespace {

struct Fallback {
  const char* variable;
  const char* transport;
};

constexpr std::array kFallbacks = {Fallback{"NCCL_P2P_DISABLE", "peer-to-peer transport"},
                                   Fallback{"NCCL_SHM_DISABLE", "shared memory"}};

// Creates a folder for the ranks' shared-memory files, which killed ranks leave behind, so that
// they can be removed together. Returns an empty path if none is needed or it cannot be created.
std::filesystem::path make_memory_folder(const Options& options) {
  if (options.ranks == 1 || options.multi_node || std::getenv(comm::kMemoryFolderVariable)) {
    return {};
  }
  std::string name = comm::default_memory_folder() / "detectnet_v2.XXXXXX";
  return mkdtemp(name.data()) ? name : "";
}

int run_with_restarts(const Options& options, Environment settings,
                      const std::function<int(const ChildCommand&)>& run) {
  std::size_t fallbacks = 0;
  int restarts = 0;
  while (true) {
    const int status = run(command_for_ranks(options, settings));
    // The ranks only saw SIGUSR1, so report the signal that the user actually sent.
    if (status != 0 && requested_stop() != 0) {
      return is_orderly_stop(status) ? kStoppedBySignal + requested_stop() : status;
    }
    if (status == 0 || status == kMistake || status == kUsageError || is_orderly_stop(status)) {
      return status;
    }

    if (status == kTransportFailure && options.on_gpus && fallbacks < kFallbacks.size()) {
      const Fallback& fallback = kFallbacks.at(fallbacks++);
      settings[fallback.variable] = "1";
      log::warning("The GPUs cannot exchange data; starting again without NCCL's {} ({}=1)",
                   fallback.transport, fallback.variable);
    } else if (restarts < options.max_restarts) {
      log::warning("Restarting the job from its newest checkpoint ({} of {})", ++restarts,
                   options.max_restarts);
    } else {
      return status;
    }
  }
}

}  // namespace

bool is_launcher(const Options& options) {
  const bool wants_processes = options.ranks > 1 || options.max_restarts > 0;
  return wants_processes && !is_launched() && !comm::is_one_of_several();
}

int run_as_rank(const Options& options, const std::function<void(comm::Ranks&)>& job) {
  catch_stop_signals();
  std::optional<CleanupProcess> cleanup;
  if (is_launched()) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
  } else {
    cleanup.emplace(options.record_death);
  }
  comm::Ranks ranks(options.stall_timeout);
  int status = 0;
  try {
    ranks.guard([&] { job(ranks); });
  } catch (...) {
    const Failure failure = current_failure();
    ranks.watchdog().run_failure_handler(failure);
    status = report_failure(failure);
  }
  ranks.leave();
  return status;
}

int launch_ranks(const Options& options, const std::function<int(const ChildCommand&)>& run) {
  catch_stop_signals();
  Environment settings;
  const std::filesystem::path memory_folder = make_memory_folder(options);
  if (!memory_folder.empty()) settings[comm::kMemoryFolderVariable] = memory_folder;
  const auto free_memory = [&] {
    std::error_code absent;
    std::filesystem::remove_all(memory_folder, absent);
  };
  const CleanupProcess cleanup([&] {
    options.record_death();  // this waits for the ranks to exit, so it precedes the clean-up
    free_memory();
  });

  const int status = run_with_restarts(options, settings, run);
  free_memory();
  if (status != 0 && status != kMistake) options.record_death();
  return status;
}

}  // namespace dnv2::launch
