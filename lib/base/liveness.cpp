#include "base/liveness.h"

#include <atomic>

namespace dnv2 {
namespace {

std::atomic<std::uint64_t> progress = 0;
std::atomic<int> pauses = 0;

}  // namespace

void note_progress() { progress.fetch_add(1, std::memory_order_relaxed); }

std::uint64_t progress_count() {
  if (pauses > 0) note_progress();
  return progress;
}

StallTimerPause::StallTimerPause() { ++pauses; }

StallTimerPause::~StallTimerPause() { --pauses; }

}  // namespace dnv2
