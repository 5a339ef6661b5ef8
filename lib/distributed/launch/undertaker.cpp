#include "distributed/launch/undertaker.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>

namespace dnv2::launch {
namespace {

[[noreturn]] void await_death(int lifeline, const std::function<void()>& action) {
  // A signal to the job's process group, or to all of the program's name, must spare it.
  setsid();
  prctl(PR_SET_NAME, "dnv2-undertaker");
  // Whoever reads the job's output waits for the last process that could write it.
  const int nowhere = open("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere, stream);

  char dismissal = 0;
  try {
    if (TEMP_FAILURE_RETRY(read(lifeline, &dismissal, 1)) == 0) action();
  } catch (...) {
    std::_Exit(EXIT_FAILURE);  // there is nobody left to tell
  }
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace

Undertaker::Undertaker(const std::function<void()>& action) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  // By way of a child that exits at once, so that this process need not wait for it.
  const pid_t child = fork();
  if (child == 0) {
    close(ends[1]);
    if (fork() == 0) await_death(ends[0], action);
    std::_Exit(EXIT_SUCCESS);
  }
  if (child > 0) waitpid(child, nullptr, 0);
  close(ends[0]);
  lifeline_ = ends[1];
}

Undertaker::~Undertaker() {
  if (lifeline_ < 0) return;
  [[maybe_unused]] const ssize_t sent = write(lifeline_, "x", 1);
  close(lifeline_);
}

}  // namespace dnv2::launch
