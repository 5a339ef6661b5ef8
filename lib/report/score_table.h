// The figures that TAO does not give: COCO's APs, precision, recall and the best threshold.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "detect/metrics/metrics.h"
#include "report/table.h"
#include "spec/experiment.h"

namespace dnv2::report {

// The headings, then a row for each class.
std::vector<TableRow> score_rows(const detect::Metrics& metrics);

// A sentence on the field of an inference spec that takes the best-F1 thresholds.
std::string where_thresholds_go(const spec::Experiment& experiment);

// COCO's means and the rows, after a blank line. Nothing in it looks like a line of TAO's report.
std::string format_scores(const detect::Metrics& metrics);

}  // namespace dnv2::report
