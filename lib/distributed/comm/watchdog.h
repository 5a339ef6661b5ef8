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
  // Records a failure where users look for it. It may be called on the watchdog's thread.
  using LastWords = std::function<void(const Failure&)>;

  // `transport` is null for a job of one rank.
  Watchdog(Transport* transport, Seconds timeout);

  void record(const Call& call);
  void report(const Failure& failure);
  // For what may befall any rank's device. The first rank logs it, once however many report it.
  void warn(const std::string& message);

  // What to do before the job is ended; null for nothing. Once a setter returns, the action that it
  // replaces is not running.
  void set_failure_handler(LastWords action);
  // Its sums are checked with each heartbeat, and aborted before the job is ended.
  void set_reducer(device::GradientReducer* reducer);

  // For a failure that ends the process in the ordinary way.
  void run_failure_handler(const Failure& failure);

 private:
  void watch(const std::stop_token& stop);
  void check_reducer();
  void exchange_heartbeats(Seconds elapsed);
  void hear(Heartbeat heartbeat);
  void log_warnings_of(const Heartbeat& rank);
  bool is_lowest_responsive_rank() const;
  [[noreturn]] void end_job(const Failure& failure);

  Transport* transport_;
  Placement placement_;
  Seconds timeout_;
  std::vector<RankView> views_;  // only the thread uses them

  std::mutex mutex_;
  Heartbeat own_;
  LastWords failure_handler_;
  device::GradientReducer* reducer_ = nullptr;
  std::set<std::string> logged_warnings_;

  std::jthread thread_;  // last, so that it stops first
};

// Ends the process unless it is destroyed in time. It guards MPI's start and end, which block and
// come before and after the heartbeats.
std::jthread start_deadline(Seconds limit, Failure failure);

}  // namespace dnv2::comm
