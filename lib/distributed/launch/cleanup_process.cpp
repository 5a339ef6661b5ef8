#include "distributed/launch/cleanup_process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>

namespace dnv2::launch {
namespace {

[[noreturn]] void run_after_parent_dies(int lifeline, const std::function<void()>& action) {
  // Take a new session and name, to survive signals sent to the job's process group or by name.
  setsid();
  prctl(PR_SET_NAME, "dnv2-cleanup");
  // Detach from the job's output, or a reader of it would also wait for this process to exit.
  const int nowhere = open("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere, stream);

  char dismissal = 0;
  try {
    if (TEMP_FAILURE_RETRY(read(lifeline, &dismissal, 1)) == 0) action();
  } catch (...) {
    std::_Exit(EXIT_FAILURE);  // no process is left to report the error to
  }
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace

CleanupProcess::CleanupProcess(const std::function<void()>& action) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  // Fork twice, so that the helper is not a child that this process would have to reap.
  const pid_t child = fork();
  if (child == 0) {
    close(ends[1]);
    if (fork() == 0) run_after_parent_dies(ends[0], action);
    std::_Exit(EXIT_SUCCESS);
  }
  if (child > 0) waitpid(child, nullptr, 0);
  close(ends[0]);
  lifeline_ = ends[1];
}

CleanupProcess::~CleanupProcess() {
  if (lifeline_ < 0) return;
  [[maybe_unused]] const ssize_t sent = write(lifeline_, "x", 1);
  close(lifeline_);
}

}  // namespace dnv2::launch
