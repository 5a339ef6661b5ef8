#include "base/stop_signal.h"

#include <atomic>

namespace dnv2 {
namespace {

std::atomic<int> stop_signal = 0;

void note_stop_signal(int signal) { stop_signal = signal; }

}  // namespace

void catch_stop_signals() {
  sigset_t caught;
  sigemptyset(&caught);
  for (const int signal : kStopSignals) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    // Under nohup, SIGHUP is ignored and must stay so.
    if (signal == SIGHUP && action.sa_handler == SIG_IGN) continue;
    action = {};
    action.sa_handler = note_stop_signal;
    action.sa_flags = SA_RESTART | (signal == SIGINT ? SA_RESETHAND : 0);
    sigaction(signal, &action, nullptr);
    sigaddset(&caught, signal);
  }
  // The process may have inherited some of these signals blocked from the launcher.
  pthread_sigmask(SIG_UNBLOCK, &caught, nullptr);
}

int requested_stop() { return stop_signal; }

}  // namespace dnv2
