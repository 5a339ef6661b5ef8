// Runs other programs, such as trtexec. No shell is involved.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dnv2 {

// Returns the program of this name on PATH, or else in `other_folder`.
std::optional<std::filesystem::path> find_program(std::string_view name,
                                                  std::string_view other_folder = {});

class Process {
 public:
  // Which of the program's streams this process is to write() or read().
  enum class Pipe { kNone, kInput, kOutput };

  // Starts the program whose path is the first argument. Throws Error if it cannot. With a pipe,
  // Ctrl-C does not reach the program, so that the caller can bring the stream to a proper end.
  explicit Process(std::vector<std::string> arguments, Pipe pipe = Pipe::kNone);
  // Kills the program if it is still running.
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  // These move all of `bytes` through the pipe. They return false if the program closes it first.
  bool read(std::span<std::uint8_t> bytes);
  bool write(std::span<const std::uint8_t> bytes);

  // Closes any pipe, waits for the program to end, and returns whether it succeeded. Without a
  // pipe, throws Interrupted on a stop signal (base/stop_signal.h).
  bool finish();

  // Returns what the program has printed so far.
  std::string messages() const;

 private:
  std::string name_;
  int messages_;
  int pipe_ = -1;
  pid_t id_ = 0;
};

}  // namespace dnv2
