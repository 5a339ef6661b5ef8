// Digests of a run's inputs and state, compared between ranks and against a resumed checkpoint.
#pragma once

#include <set>
#include <vector>

#include "compute/runtime/learner.h"
#include "distributed/comm/agreement.h"
#include "training/checkpoint/checkpoint.h"
#include "training/setup/options.h"
#include "training/setup/training_data.h"

namespace dnv2::training {

// Returns a key for each frame, made from its file's name and size so that it survives a move.
std::set<std::uint64_t> keys_of(const std::vector<data::Frame>& frames);

// Returns the part of a Setup that needs no device: the spec, and digests of the files it names.
checkpoint::Setup inputs_of(const spec::Experiment& experiment, const TrainingData& data);

checkpoint::Setup setup_of(const spec::Experiment& experiment, const Options& options,
                           const TrainingData& data, int ranks, const device::Backend& backend);

// Returns what ranks compare at start-up: the program's version, the spec and the flags.
std::vector<comm::NamedValue> inputs_to_compare(const spec::Experiment& experiment,
                                                const Options& options);

// Returns what ranks compare before training: the data, device, gradient buckets and weights.
std::vector<comm::NamedValue> plan_to_compare(const TrainingData& data,
                                              const runtime::Network& network,
                                              const runtime::Learner& learner);

// Returns a digest of the weights and quantisation ranges. It omits batch-norm statistics, which
// differ between ranks until they are next measured.
// It leaves out Muon's kernels, whose last bits depend on the model of GPU or CPU. Such differences
// do not grow, since every rank steps by the same summed gradients.
comm::NamedValue weights_to_compare(const runtime::Learner& learner);

}  // namespace dnv2::training
