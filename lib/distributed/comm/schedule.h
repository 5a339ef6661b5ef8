// Every collective of a job, in the one order in which all ranks make them.
#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace dnv2::comm {

// No setting adds one on some ranks only: the visualizer's figures ride in the vote, which is held
// whether or not anyone draws them.
enum class Collective {
  // At the start.
  kCompareInputs,
  kShareCheckpoint,
  kRendezvous,
  kProbe,
  kConfirmProbe,
  kShareCache,
  kComparePlans,
  // In each step.
  kGradients,
  kVote,
  // Before a save or the end of an epoch.
  kDrain,
  // At the end of an epoch.
  kMergeStatistics,
  kMergeScores,
  // Before all fail together.
  kAwaitSave,
  // At the end.
  kCompareWeights,
  kFarewell,
};

// A place in the schedule. Each call comes after the one before it.
struct Call {
  std::int64_t step = 0;
  Collective collective{};
  int bucket = 0;  // of the gradients

  auto operator<=>(const Call&) const = default;

  // "gradient bucket 2 of step 17".
  std::string text() const;
  // Whether a failure here speaks against the transport between devices.
  bool tests_transport() const {
    return collective == Collective::kRendezvous || collective == Collective::kProbe;
  }
};

}  // namespace dnv2::comm
