// How a process ends.
#pragma once

#include <string>

namespace dnv2 {

// The statuses that users see.
inline constexpr int kUsageError = 2;
inline constexpr int kStoppedBySignal = 128;  // plus the signal
inline constexpr int kFailure = 255;

// Kinds of kFailure, by which the launcher decides whether to try again.
inline constexpr int kMistake = 65;
inline constexpr int kTransportFailure = 75;

struct Failure {
  std::string message;
  int status = kFailure;
};

// Call it in a catch block.
Failure current_failure();

// Whether the status is that of an orderly stop, on one of the signals that ask for it.
bool is_orderly_stop(int status);

// Logs the message, and returns the status.
int report_failure(const Failure& failure);

// Prints TAO's last line, unless the launcher will, and returns what to exit with.
int print_final_status(int status);

// The launcher sets this variable for the processes that it starts.
inline constexpr const char* kLaunchedVariable = "DETECTNET_V2_LAUNCHED";
bool is_launched();

}  // namespace dnv2
