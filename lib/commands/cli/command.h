// The interface of a subcommand, and the registry through which main() finds them.
#pragma once

#include <CLI/CLI.hpp>

#include <functional>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "commands/cli/common_flags.h"
#include "report/status_log.h"

namespace dnv2::cli {

class Command {
 public:
  virtual ~Command() = default;

  // Adds the subcommand with its own flags, and returns it.
  virtual CLI::App* declare(CLI::App& program) = 0;
  // Runs the subcommand. Returns 0, or the exit status of a failure already logged. May throw.
  // It gives its result to json_output::set_result().
  virtual int run(const CommonFlags& common) = 0;
};

// Returns every subcommand, in the order of lib/CMakeLists.txt.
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

// Runs `job`, writing STARTED to the status log before it and SUCCESS or FAILURE after it.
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
