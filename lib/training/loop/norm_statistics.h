// Batch norms' moving averages trail the weights, and in a short run never leave their starting
// values. So before a model is validated or saved, its statistics are measured on a sample.
#pragma once

#include <span>

#include "compute/runtime/learner.h"
#include "data/loader/loader.h"
#include "distributed/comm/ranks.h"
#include "training/loop/halt.h"

namespace dnv2::training {

// Gives the network of every rank the statistics of an epoch's first batches, as augmented for
// training. `options` is that of the training loader. After a halt, the network is as it was.
Halt measure_norm_statistics(const spec::Experiment& experiment,
                             std::span<const data::Frame> frames, loader::LoaderOptions options,
                             int epoch, runtime::Network& network, runtime::Learner& learner,
                             comm::Ranks& ranks);

}  // namespace dnv2::training
