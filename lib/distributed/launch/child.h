#pragma once

#include <map>
#include <string>
#include <vector>

namespace dnv2::launch {

using Environment = std::map<std::string, std::string>;

struct ChildCommand {
  std::vector<std::string> arguments;  // the program's path, then its arguments
  Environment environment;             // variables to add to this process's environment
};

// Runs a command, with no shell, and returns its exit status, or 128 + the signal that killed it.
// The child dies with this process. It has a process group of its own, because mpirun answers
// Ctrl-C by killing its ranks: a stop signal (base/stop_signal.h) reaches it as SIGUSR1 instead.
int run_child(const ChildCommand& command);

}  // namespace dnv2::launch
