// Formats the metrics that TAO lacks: COCO's APs, precision, recall and the best threshold.
#pragma once

#include <string>
#include <vector>

#include "detect/metrics/metrics.h"
#include "report/table.h"
#include "spec/experiment.h"

namespace dnv2::report {

// Returns a row of headings, followed by a row for each class.
std::vector<TableRow> score_rows(const detect::Metrics& metrics);

// Returns a sentence that says which field of an inference spec takes the best-F1 thresholds.
std::string where_thresholds_go(const spec::Experiment& experiment);

// Returns a blank line, COCO's mean APs and the table. No line can be mistaken for one of TAO's.
std::string format_scores(const detect::Metrics& metrics);

// Returns a blank line and a table of the main figures, which fits a terminal.
std::string format_brief_scores(const detect::Metrics& metrics);

}  // namespace dnv2::report
