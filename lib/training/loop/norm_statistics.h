// Batch norms' moving averages lag behind the weights, and in a short run barely leave their
// initial values. So they are re-measured on a sample before a model is validated or saved.
#pragma once

#include <span>

#include "compute/runtime/learner.h"
#include "data/loader/loader.h"
#include "distributed/comm/ranks.h"
#include "training/loop/halt.h"

namespace dnv2::training {

// Sets every rank's batch-norm statistics to those of an epoch's first augmented batches. `options`
// are the training loader's. If it returns a halt, the network is unchanged.
Halt measure_norm_statistics(const spec::Experiment& experiment,
                             std::span<const data::Frame> frames, loader::LoaderOptions options,
                             int epoch, runtime::Network& network, runtime::Learner& learner,
                             comm::Ranks& ranks);

}  // namespace dnv2::training
