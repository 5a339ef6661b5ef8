// The layers, with their weights and moments, to and from a checkpoint's body.
#pragma once

#include "checkpoint/checkpoint.pb.h"
#include "training/checkpoint/checkpoint.h"

namespace dnv2::checkpoint {

void store_network(const runtime::LearnerState& learning, stored::Checkpoint& body);

// Leaves `optimizer` at its defaults. Throws InputError if the layers do not make a network.
runtime::LearnerState load_network(const stored::Checkpoint& body);

}  // namespace dnv2::checkpoint
