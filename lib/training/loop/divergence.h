#pragma once

#include "compute/device/tensor.h"
#include "compute/runtime/learner.h"
#include "spec/experiment.h"

namespace dnv2::training {

// A skipped step changes nothing, so a single bad batch does no harm. But when step after step is
// skipped and a lower loss scale cannot help, the run is dead: this throws, with the likely cause.
// So it does when the loss has exploded.
void check_for_divergence(const spec::Experiment& experiment, device::DataType precision,
                          const runtime::StepReport& report);

}  // namespace dnv2::training
