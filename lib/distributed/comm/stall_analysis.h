// Decides from the ranks' heartbeats whether a job has failed or stalled, and which rank caused it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "base/outcome.h"
#include "base/stopwatch.h"
#include "distributed/comm/schedule.h"

namespace dnv2::comm {

// What each rank's watchdog tells all the others, several times a second.
struct Heartbeat {
  int rank = 0;
  std::string host;
  std::uint64_t progress = 0;
  std::int64_t call_count = 0;
  std::vector<Call> recent_calls;  // the latest collectives, oldest first
  // The rank's error message and exit status. The status is 0 until the rank fails.
  std::string failure;
  int failure_status = 0;
  std::vector<std::string> warnings;  // all of the device's warnings so far

  static auto fields(auto& self) {
    return std::tie(self.rank, self.host, self.progress, self.call_count, self.recent_calls,
                    self.failure, self.failure_status, self.warnings);
  }
};

struct RankView {
  Heartbeat latest;
  Seconds since_heard{};
  Seconds since_progress{};
};

// Returns why the job must end, if a rank has failed, two ranks have called different collectives,
// a rank has been silent for `timeout`, or no rank has made progress for that long. A rank that is
// only slow keeps the job alive, however long the others wait for it.
std::optional<Failure> diagnose(std::span<const RankView> ranks, Seconds timeout);

}  // namespace dnv2::comm
