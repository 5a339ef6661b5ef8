// Exit statuses, and the reporting of the failure that ends a process.
#pragma once

#include <string>

namespace dnv2 {

// The exit statuses that users see.
inline constexpr int kUsageError = 2;
inline constexpr int kStoppedBySignal = 128;  // a stop on signal N exits with this plus N
inline constexpr int kFailure = 255;

// Internal exit statuses, which tell the launcher whether to retry. Users see them as kFailure.
inline constexpr int kMistake = 65;
inline constexpr int kTransportFailure = 75;

struct Failure {
  std::string message;
  int status = kFailure;
};

// Returns the message and exit status for the exception being handled. Call it in a catch block.
Failure current_failure();

// Returns whether an exit status means a clean stop on one of kStopSignals.
bool is_orderly_stop(int status);

// Logs a failure's message, and returns its exit status.
int report_failure(const Failure& failure);

// Prints TAO's "Execution status" line and the document of --json, unless the launcher will.
// Returns the exit status.
int print_final_status(int status);

// The launcher sets this variable for the processes that it starts.
inline constexpr const char* kLaunchedVariable = "DETECTNET_V2_LAUNCHED";
bool is_launched();

}  // namespace dnv2
