// Tells slow work from stuck work. Whatever may take long notes each small step that it completes,
// from any thread, and the watchdog looks at the count.
#pragma once

#include <cstdint>

namespace dnv2 {

void note_progress();

// Differs from the last call's result if there was progress in between, or if a wait is excused.
std::uint64_t progress_count();

// While one lives, the process counts as making progress. It is for waits that only the user can
// end, such as on a paused terminal.
class StallTimerPause {
 public:
  StallTimerPause();
  ~StallTimerPause();
  StallTimerPause(const StallTimerPause&) = delete;
  StallTimerPause& operator=(const StallTimerPause&) = delete;
};

}  // namespace dnv2
