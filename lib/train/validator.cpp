#include "train/validator.h"

#include <utility>

#include "base/stop_signal.h"
#include "evaluate/task_cost.h"

namespace dnv2::train {
namespace {

struct Share {
  int stop_signal = 0;
  evaluate::Scores scores;

  static auto fields(auto& self) { return std::tie(self.stop_signal, self.scores); }
};

}  // namespace

Validator::Validator(const spec::Experiment& experiment, std::span<const dataset::Frame> frames,
                     std::span<std::byte> image_cache, runtime::Network& network,
                     int loader_threads, comm::Ranks& ranks)
    : experiment_(experiment),
      network_(network),
      ranks_(ranks),
      evaluator_(experiment, frames, network, loader_threads, ranks.placement().rank, ranks.size(),
                 image_cache) {}

Validation Validator::run(std::span<const spec::PerObjective> objective_weights) {
  // The other ranks lose nothing by this: training reads only ranges, which all share, and
  // statistics that never change.
  network_.set_statistics(comm::from_bytes<std::vector<float>>(ranks_.broadcast(
      comm::Collective::kShareStatistics, comm::to_bytes(network_.statistics().read()))));

  Share own;
  own.scores = evaluator_.score(evaluate::class_weights(experiment_, objective_weights),
                                [&](std::size_t /*frames_done*/) {
                                  own.stop_signal = requested_stop();
                                  return own.stop_signal == 0;
                                });

  evaluate::Scores scores;
  for (Share& share : ranks_.gather(comm::Collective::kMergeScores, own)) {
    if (share.stop_signal != 0) return {.stop_signal = share.stop_signal};
    scores.append(std::move(share.scores));
  }
  return {.result = evaluate::summarize(experiment_, std::move(scores))};
}

}  // namespace dnv2::train
