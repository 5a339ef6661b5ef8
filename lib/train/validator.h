// Validation during training, shared among the ranks.
#pragma once

#include <span>

#include "comm/ranks.h"
#include "evaluate/evaluator.h"
#include "train/halt.h"

namespace dnv2::train {

struct Validation {
  Halt halt;  // with one, there is no result
  evaluate::Evaluation result;
};

class Validator {
 public:
  // Every argument must outlive the validator.
  Validator(const spec::Experiment& experiment, std::span<const dataset::Frame> frames,
            std::span<std::byte> image_cache, const runtime::Network& network, int loader_threads,
            comm::Ranks& ranks);

  // Every rank gets the result that one rank alone would: the scores are merged in frame order.
  Validation run(std::span<const spec::PerObjective> objective_weights);

 private:
  const spec::Experiment& experiment_;
  comm::Ranks& ranks_;
  evaluate::Evaluator evaluator_;
};

}  // namespace dnv2::train
