// Validation during training, shared among the ranks.
#pragma once

#include <span>

#include "distributed/comm/ranks.h"
#include "evaluation/evaluator.h"
#include "training/loop/halt.h"

namespace dnv2::training {

struct Validation {
  Halt halt;  // with one, there is no result
  evaluation::Evaluation result;
};

class Validator {
 public:
  // Every argument must outlive the validator.
  Validator(const spec::Experiment& experiment, std::span<const data::Frame> frames,
            std::span<std::byte> image_cache, const runtime::Network& network, int loader_threads,
            comm::Ranks& ranks);

  // Every rank gets the result that one rank alone would: the scores are merged in frame order.
  Validation run(std::span<const PerObjective> objective_weights);

 private:
  const spec::Experiment& experiment_;
  comm::Ranks& ranks_;
  evaluation::Evaluator evaluator_;
};

}  // namespace dnv2::training
