#include "base/process.h"

#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <system_error>
#include <thread>
#include <utility>

#include "base/error.h"
#include "base/stop_signal.h"

namespace dnv2 {
namespace {

// The most that Linux allows by default. A larger pipe makes both programs wait less often.
constexpr int kPipeBytes = 1 << 20;

bool move_all(const auto& move_some, int pipe, auto bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(move_some(pipe, bytes.data(), bytes.size()));
    if (count <= 0) return false;
    bytes = bytes.subspan(count);
  }
  return true;
}

}  // namespace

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
Process::Process(std::vector<std::string> arguments, Pipe pipe)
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
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  int theirs = -1;
  if (pipe != Pipe::kNone) {
    std::array ends = {-1, -1};  // if these stay invalid, starting the program fails
    if (pipe2(ends.data(), O_CLOEXEC) == 0) fcntl(ends[0], F_SETPIPE_SZ, kPipeBytes);
    const int stream = pipe == Pipe::kInput ? STDIN_FILENO : STDOUT_FILENO;
    theirs = ends.at(stream);
    pipe_ = ends.at(1 - stream);
    posix_spawn_file_actions_adddup2(&streams, theirs, stream);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  }
  const int failure = posix_spawn(&id_, argv[0], &streams, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&streams);
  close(theirs);
  if (failure == 0) return;
  close(pipe_);
  close(messages_);
  throw Error("{}: cannot run: {}", name_, std::generic_category().message(failure));
}

Process::~Process() {
  if (id_ != 0) {
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }
  close(pipe_);
  close(messages_);
}

bool Process::read(std::span<std::uint8_t> bytes) { return move_all(::read, pipe_, bytes); }

bool Process::write(std::span<const std::uint8_t> bytes) { return move_all(::write, pipe_, bytes); }

bool Process::finish() {
  const bool had_pipe = close(std::exchange(pipe_, -1)) == 0;
  int status = 0;
  while (waitpid(id_, &status, WNOHANG) == 0) {
    if (const int signal = requested_stop(); signal && !had_pipe) throw Interrupted(name_, signal);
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
