// Looks for the INT8 ranges with which an export keeps its accuracy.
#pragma once

#include <string>
#include <vector>

#include "commands/export/calibration.h"
#include "commands/export/self_check.h"

namespace dnv2::exporter {

// Calibrates by each method. Returns first the one that agrees best with the float model.
std::vector<RangeSet> ranked_calibrations(const Deployment& deployment,
                                          const CalibrationImages& images,
                                          device::Backend& backend);

struct Int8Choice {
  graph::Ranges ranges;
  Verdict verdict;
  std::string cause;  // why the verdict is not close, if it is not, and the remedy
};

// Checks the candidates in order, and then leaves more and more of the most sensitive tensors in
// floating point, until the export is close to the trained model. Failing that, returns the best.
Int8Choice search_ranges(const Request& request, const Deployment& deployment,
                         const std::vector<RangeSet>& candidates, const SelfCheck& check,
                         device::Backend& backend);

}  // namespace dnv2::exporter
