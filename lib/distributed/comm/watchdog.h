// A thread in each rank that ends the whole job, with one message, when it can no longer finish.
#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "base/outcome.h"
#include "compute/device/gradient_reducer.h"
#include "distributed/comm/stall_analysis.h"
#include "distributed/comm/transport.h"

namespace dnv2::comm {

class Watchdog {
 public:
  // Records a failure, for example in status.json. It may be called on the watchdog's thread.
  using FailureHandler = std::function<void(const Failure&)>;

  // `transport` is null for a job of one rank.
  Watchdog(Transport* transport, Seconds timeout);

  void record(const Call& call);
  void report(const Failure& failure);
  // Reports a device warning from any rank. Rank 0 logs each distinct message once.
  void warn(const std::string& message);

  // Sets the handler to run before the job is ended, or none if null. Once either setter returns,
  // the previous handler or reducer is no longer in use.
  void set_failure_handler(FailureHandler action);
  // Sets the reducer to check for errors at each heartbeat, and to abort before the job is ended.
  void set_reducer(device::GradientReducer* reducer);

  // Runs the failure handler, at most once. Call it if the process is to exit by itself on failure.
  void run_failure_handler(const Failure& failure);

 private:
  void watch(const std::stop_token& stop);
  void check_reducer();
  void exchange_heartbeats(Seconds elapsed);
  void receive_heartbeat(Heartbeat heartbeat);
  void log_warnings_of(const Heartbeat& rank);
  bool is_lowest_responsive_rank() const;
  [[noreturn]] void end_job(const Failure& failure);

  Transport* transport_;
  Placement placement_;
  Seconds timeout_;
  std::vector<RankView> views_;  // what is known of each rank; only the watchdog's thread uses it

  std::mutex mutex_;
  Heartbeat own_;
  FailureHandler failure_handler_;
  device::GradientReducer* reducer_ = nullptr;
  std::set<std::string> logged_warnings_;

  std::jthread thread_;  // declared last, so that it stops before the other members are destroyed
};

// Starts a thread that ends the process unless the thread is destroyed within `limit`. It guards
// MPI's start-up and shutdown, which block while no heartbeats are exchanged.
std::jthread start_deadline(Seconds limit, Failure failure);

}  // namespace dnv2::comm
