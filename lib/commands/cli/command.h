// A subcommand: flags in, one library call, results out.
#pragma once

#include <CLI/CLI.hpp>

#include <functional>
#include <string_view>
#include <vector>

#include "commands/cli/common_flags.h"
#include "report/status_log.h"

namespace dnv2::cli {

class Command {
 public:
  virtual ~Command() = default;

  // Adds the subcommand with its own flags, and returns it.
  virtual CLI::App* declare(CLI::App& program) = 0;
  // Returns 0, or the status of a failure that has been logged. It may throw instead.
  virtual int run(const CommonFlags& common) = 0;
};

// Every subcommand, in the order of lib/CMakeLists.txt.
inline std::vector<Command*>& registered_commands() {
  static std::vector<Command*> commands;
  return commands;
}

// A global of this type adds a subcommand to the program.
template <typename Subcommand>
struct Registration {
  Registration() noexcept {
    static Subcommand command;
    registered_commands().push_back(&command);
  }
};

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

}  // namespace dnv2::cli
