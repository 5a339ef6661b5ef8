#include "base/process.h"

#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <system_error>
#include <thread>

#include "base/error.h"
#include "base/stop_signal.h"

namespace dnv2 {

std::optional<std::filesystem::path> find_program(std::string_view name,
                                                  std::string_view other_folder) {
  const char* path = std::getenv("PATH");
  const std::string folders = fmt::format("{}:{}", path ? path : "", other_folder);
  for (const std::string_view folder : absl::StrSplit(folders, ':', absl::SkipEmpty())) {
    std::filesystem::path program = std::filesystem::path(folder) / name;
    if (access(program.c_str(), X_OK) == 0 && is_regular_file(program)) return program;
  }
  return std::nullopt;
}

// The messages go to a file in memory, since a pipe that nobody reads would stall the program.
Process::Process(std::vector<std::string> arguments)
    : name_(arguments.front()), messages_(memfd_create("messages", MFD_CLOEXEC)) {
  std::vector<char*> argv(arguments.size() + 1);
  std::ranges::transform(arguments, argv.begin(), [](std::string& word) { return word.data(); });
  // If SIGCHLD was inherited as ignored, the kernel would discard the exit status.
  std::signal(SIGCHLD, SIG_DFL);

  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&streams, messages_, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&streams, messages_, STDERR_FILENO);
  const int failure = posix_spawn(&id_, argv[0], &streams, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&streams);
  if (failure == 0) return;
  close(messages_);
  throw Error("{}: cannot run: {}", name_, std::generic_category().message(failure));
}

Process::~Process() {
  if (id_ != 0) {
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }
  close(messages_);
}

bool Process::finish() {
  int status = 0;
  while (waitpid(id_, &status, WNOHANG) == 0) {
    if (const int signal = requested_stop()) throw Interrupted(name_, signal);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  id_ = 0;
  return status == 0;
}

std::string Process::messages() const {
  std::string text(std::max<off_t>(lseek(messages_, 0, SEEK_CUR), 0), '\0');
  text.resize(std::max<ssize_t>(pread(messages_, text.data(), text.size(), 0), 0));
  return text;
}

}  // namespace dnv2
