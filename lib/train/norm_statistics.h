// Batch norms' moving averages trail the weights, and in a short run never leave their starting
// values. So before a model is validated or saved, its statistics are measured on a sample.
#pragma once

#include <span>

#include "comm/ranks.h"
#include "loader/loader.h"
#include "runtime/learner.h"
#include "train/halt.h"

namespace dnv2::train {

// Gives the network of every rank the statistics of an epoch's first batches, as augmented for
// training. `options` is that of the training loader. After a halt, the network is as it was.
Halt measure_norm_statistics(const spec::Experiment& experiment,
                             std::span<const dataset::Frame> frames, loader::LoaderOptions options,
                             int epoch, runtime::Network& network, runtime::Learner& learner,
                             comm::Ranks& ranks);

}  // namespace dnv2::train
