// Lists every collective of a job, in the order in which all ranks must call them.
#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace dnv2::comm {

// No setting may add a collective on only some ranks. For example, the losses for TensorBoard are
// part of the per-step vote, which takes place even if the visualizer is off.
enum class Collective {
  // These collectives run once, when the job starts.
  kCompareInputs,
  kShareCheckpoint,
  kRendezvous,
  kProbe,
  kConfirmProbe,
  kShareCache,
  kComparePlans,
  // These collectives run in every training step.
  kGradients,
  kVote,
  // This runs before a checkpoint is saved or an epoch ends.
  kDrain,
  // These collectives run at the end of an epoch.
  kMergeStatistics,
  kMergeScores,
  // When all ranks are about to fail together, this holds them until rank 0 has finished saving.
  kAwaitSave,
  // These collectives run once, when the job ends.
  kCompareWeights,
  kFarewell,
};

// One call of a collective. A rank's successive calls must compare in increasing order.
struct Call {
  std::int64_t step = 0;
  Collective collective{};
  int bucket = 0;  // the gradient bucket's index, for kGradients

  auto operator<=>(const Call&) const = default;

  // Returns a description such as "gradient bucket 2 of step 17".
  std::string text() const;
  // Returns whether a failure in this call suggests a broken transport between devices.
  bool tests_transport() const {
    return collective == Collective::kRendezvous || collective == Collective::kProbe;
  }
};

}  // namespace dnv2::comm
