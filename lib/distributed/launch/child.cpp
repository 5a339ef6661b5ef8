#include "distributed/launch/child.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/outcome.h"
#include "base/stop_signal.h"
#include "distributed/launch/banner_filter.h"

namespace dnv2::launch {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const Environment& additions) {
  std::vector<std::string> entries;
  for (const auto& [name, value] : additions) entries.push_back(fmt::format("{}={}", name, value));
  for (char** entry = environ; *entry; ++entry) {
    const std::string text = *entry;
    if (!additions.contains(text.substr(0, text.find('=')))) entries.push_back(text);
  }
  return entries;
}

pid_t start_child(ChildCommand command, int error_output) {
  std::vector<std::string> environment = environment_with(command.environment);
  const std::vector<char*> argv = pointers_to(command.arguments);
  const std::vector<char*> envp = pointers_to(environment);
  if (access(argv[0], X_OK) != 0) {
    throw Error("{}: cannot run: {}", argv[0], std::generic_category().message(errno));
  }

  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) throw Error("cannot start a process: {}", std::generic_category().message(errno));
  if (child > 0) return child;

  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Read from /dev/null: the child is a background job, so reading the terminal would suspend it.
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(error_output, STDERR_FILENO);
  signal(SIGTTOU, SIG_IGN);
  // Block SIGTERM, which systemd and Slurm send to every process: mpirun would answer it by killing
  // the ranks as they save.
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGTERM);
  sigaddset(&blocked, SIGHUP);
  sigprocmask(SIG_BLOCK, &blocked, nullptr);
  if (getppid() == parent) execve(argv[0], argv.data(), envp.data());
  std::_Exit(kFailure);
}

// Copies the child's filtered errors to stderr, waiting up to 20 ms. Returns whether any arrived.
bool relay_errors(int pipe, BannerFilter& filter) {
  constexpr int kMilliseconds = 20;
  pollfd waiting{.fd = pipe, .events = POLLIN};
  if (poll(&waiting, 1, kMilliseconds) <= 0) return false;
  std::array<char, 4096> block{};
  const ssize_t count = read(pipe, block.data(), block.size());
  if (count <= 0) return false;
  std::fputs(filter.pass({block.data(), static_cast<std::size_t>(count)}).c_str(), stderr);
  return true;
}

}  // namespace

int run_child(const ChildCommand& command) {
  // If SIGCHLD was inherited as ignored, the kernel would discard the child's exit status.
  std::signal(SIGCHLD, SIG_DFL);
  std::array<int, 2> errors{};
  if (pipe2(errors.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category());
  const pid_t child = start_child(command, errors[1]);

  BannerFilter filter;
  bool told_to_stop = false;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (requested_stop() != 0 && !std::exchange(told_to_stop, true)) kill(child, SIGUSR1);
    relay_errors(errors[0], filter);
  }
  while (relay_errors(errors[0], filter)) continue;
  std::fputs(filter.rest().c_str(), stderr);
  for (const int end : errors) close(end);

  if (WIFEXITED(status)) return WEXITSTATUS(status);
  if (!told_to_stop) {
    log::error("{} was killed by signal {}", command.arguments.front(), WTERMSIG(status));
  }
  return kStoppedBySignal + WTERMSIG(status);
}

}  // namespace dnv2::launch
