// The setup, the progress and the optimiser's scalars, to and from a checkpoint's body.
#pragma once

#include "checkpoint/checkpoint.pb.h"
#include "training/checkpoint/checkpoint.h"

namespace dnv2::checkpoint {

void store_run(const Checkpoint& checkpoint, stored::Checkpoint& body);

// The checkpoint must have its network already.
void load_run(const stored::Checkpoint& body, Checkpoint& checkpoint);

}  // namespace dnv2::checkpoint
