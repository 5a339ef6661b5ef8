// Runs other programs, such as trtexec. No shell is involved.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dnv2 {

// Returns the program of this name on PATH, or else in `other_folder`.
std::optional<std::filesystem::path> find_program(std::string_view name,
                                                  std::string_view other_folder = {});

class Process {
 public:
  // Starts the program whose path is the first argument. Throws Error if it cannot.
  explicit Process(std::vector<std::string> arguments);
  // Kills the program if it is still running.
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  // Waits for the program to end, and returns whether it succeeded. Throws Interrupted on a stop
  // signal (base/stop_signal.h).
  bool finish();

  // Returns what the program has printed so far.
  std::string messages() const;

 private:
  std::string name_;
  int messages_;
  pid_t id_ = 0;
};

}  // namespace dnv2
