// Decides, from what the ranks say of themselves, whether a job is dead and whose fault that is.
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
  std::vector<Call> recent_calls;  // the last of those, oldest first
  // Once the rank has failed, its status is not 0.
  std::string failure;
  int failure_status = 0;
  std::vector<std::string> warnings;  // of its device, so far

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

// The job is dead if a rank has failed, if two ranks have made different calls, if a rank has been
// silent for `timeout`, or if no rank at all has made progress for that long. One that is merely
// slow keeps the job alive, however long the others wait for it.
std::optional<Failure> diagnose(std::span<const RankView> ranks, Seconds timeout);

}  // namespace dnv2::comm
