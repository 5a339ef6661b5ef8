#include "training/loop/validator.h"

#include <utility>

#include "base/stop_signal.h"
#include "detect/targets/task_cost.h"

namespace dnv2::training {
namespace {

struct Share {
  Halt halt;
  evaluation::Scores scores;

  static auto fields(auto& self) { return std::tie(self.halt, self.scores); }
};

}  // namespace

Validator::Validator(const spec::Experiment& experiment, std::span<const data::Frame> frames,
                     std::span<std::byte> image_cache, const runtime::Network& network,
                     int loader_threads, comm::Ranks& ranks)
    : experiment_(experiment),
      ranks_(ranks),
      evaluator_(experiment, frames, network, loader_threads, ranks.placement().rank, ranks.size(),
                 image_cache) {}

Validation Validator::run(std::span<const PerObjective> objective_weights) {
  Share own;
  own.halt = Halt::from([&] {
    own.scores =
        evaluator_.score(detect::class_weights(experiment_, objective_weights),
                         [](std::size_t /*frames_done*/) { return requested_stop() == 0; });
  });

  evaluation::Scores scores;
  for (Share& share : ranks_.gather(comm::Collective::kMergeScores, own)) {
    if (share.halt) return {.halt = share.halt};
    scores.append(std::move(share.scores));
  }
  return {.result = evaluation::summarize(experiment_, std::move(scores))};
}

}  // namespace dnv2::training
