// Turns the signals that ask for a stop into a request that long loops can honour between steps.
#pragma once

#include <array>
#include <csignal>

#include "base/error.h"

namespace dnv2 {

inline constexpr std::array kStopSignals = {SIGHUP, SIGINT, SIGTERM, SIGUSR1};

// Makes each of kStopSignals only set a flag. A second SIGINT ends the process at once.
void catch_stop_signals();

// Returns the signal that asked for a stop, or 0 if none has.
int requested_stop();

// Thrown to stop cleanly after a stop signal. The process exits with 128 + the signal's number.
class Interrupted : public Error {
 public:
  Interrupted(std::string_view job, int signal)
      : Error("{} was interrupted", job), signal_(signal) {}

  int signal() const { return signal_; }

 private:
  int signal_;
};

}  // namespace dnv2
