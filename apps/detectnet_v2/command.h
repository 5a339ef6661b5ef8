// A subcommand: flags in, one library call, results out.
#pragma once

#include <CLI/CLI.hpp>

#include <functional>
#include <memory>
#include <string_view>

#include "detectnet_v2/common_flags.h"
#include "report/status_log.h"

namespace dnv2::app {

class Command {
 public:
  virtual ~Command() = default;

  // Adds the subcommand with its own flags, and returns it.
  virtual CLI::App* declare(CLI::App& program) = 0;
  // Returns 0, or the status of a failure that has been logged. It may throw instead.
  virtual int run(const CommonFlags& common) = 0;
};

std::unique_ptr<Command> make_benchmark_command();
std::unique_ptr<Command> make_calibration_tensorfile_command();
std::unique_ptr<Command> make_check_command();
std::unique_ptr<Command> make_dataset_convert_command();
std::unique_ptr<Command> make_evaluate_command();
std::unique_ptr<Command> make_export_command();
std::unique_ptr<Command> make_inference_command();
std::unique_ptr<Command> make_init_command();
std::unique_ptr<Command> make_prune_command();
std::unique_ptr<Command> make_train_command();

// Runs `job` between a STARTED line and a SUCCESS or FAILURE one.
inline void run_with_status(report::StatusLog& status, std::string_view started,
                            std::string_view succeeded, const std::function<void()>& job) {
  status.started(started);
  try {
    job();
  } catch (const std::exception& failure) {
    status.failed(failure.what());
    throw;
  }
  status.succeeded(succeeded);
}

}  // namespace dnv2::app
