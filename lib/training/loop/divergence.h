#pragma once

#include "compute/device/tensor.h"
#include "compute/runtime/learner.h"
#include "spec/experiment.h"

namespace dnv2::training {

// Throws InputError, with the likely cause, if the loss has exploded, or if many steps in a row
// were skipped and a lower loss scale cannot help. One bad batch is harmless: its step is skipped.
void check_for_divergence(const spec::Experiment& experiment, device::DataType precision,
                          const runtime::StepReport& report);

}  // namespace dnv2::training
