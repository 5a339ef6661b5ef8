// What ranks compare with each other, and what a resumed run compares with its checkpoint.
#pragma once

#include <set>
#include <vector>

#include "compute/runtime/learner.h"
#include "distributed/comm/agreement.h"
#include "training/checkpoint/checkpoint.h"
#include "training/setup/options.h"
#include "training/setup/training_data.h"

namespace dnv2::training {

// A key for each frame, from its file's name and size, so that it survives a move.
std::set<std::uint64_t> keys_of(const std::vector<data::Frame>& frames);

// The part of a setup that needs no device: the spec, and digests of the files that it names.
checkpoint::Setup inputs_of(const spec::Experiment& experiment, const TrainingData& data);

checkpoint::Setup setup_of(const spec::Experiment& experiment, const Options& options,
                           const TrainingData& data, int ranks, const device::Backend& backend);

// The build, the spec and the flags.
std::vector<comm::NamedValue> input_facts(const spec::Experiment& experiment,
                                          const Options& options);

// The data, the device, the starting weights and the schedule of collectives.
std::vector<comm::NamedValue> plan_facts(const TrainingData& data, const runtime::Network& network,
                                         const runtime::Learner& learner);

// Of the learnt weights only: between validations, each rank has its own statistics.
comm::NamedValue weights_fact(const runtime::Network& network);

}  // namespace dnv2::training
