// Lets the watchdog tell slow work from stuck work. Long operations call note_progress() after each
// small step, from any thread, and the watchdog polls the count.
#pragma once

#include <cstdint>

namespace dnv2 {

void note_progress();

// Returns a count that grows after note_progress(), and on every call during a StallTimerPause.
std::uint64_t progress_count();

// Makes the process count as making progress while this object exists. Use it for waits that are
// not stalls, such as on a paused terminal or another process's lock.
class StallTimerPause {
 public:
  StallTimerPause();
  ~StallTimerPause();
  StallTimerPause(const StallTimerPause&) = delete;
  StallTimerPause& operator=(const StallTimerPause&) = delete;
};

}  // namespace dnv2
