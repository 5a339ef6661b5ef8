// Converts the layers, with their weights and Adam moments, to and from a checkpoint's protobuf.
#pragma once

#include "checkpoint/checkpoint.pb.h"
#include "training/checkpoint/checkpoint.h"

namespace dnv2::checkpoint {

void store_network(const runtime::LearnerState& learning, stored::Checkpoint& body);

// Loads everything except `optimizer`. Throws InputError if the layers are not a valid network.
runtime::LearnerState load_network(const stored::Checkpoint& body);

}  // namespace dnv2::checkpoint
