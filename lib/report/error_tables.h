// The error analysis as tables, for the log, the report and suspects.csv.
#pragma once

#include <string>
#include <vector>

#include "evaluation/error_analysis.h"
#include "report/table.h"

namespace dnv2::report {

// Each returns a row of headings, and then the figures.
std::vector<TableRow> error_cost_rows(const detect::ErrorCosts& costs);
std::vector<TableRow> size_rows(std::span<const detect::SizePrecision> sizes);

// Returns the classes of a confusion matrix that has room for `most`, and then kNoClass. With too
// many, it takes those that are most often confused with another.
std::vector<int> confused_classes(const detect::Confusion& confusion, int classes, int most);
std::vector<TableRow> confusion_rows(const spec::Experiment& experiment,
                                     const detect::Confusion& confusion,
                                     std::span<const int> shown);

// Returns the three tables, for the log.
std::string format_errors(const spec::Experiment& experiment,
                          const evaluation::ErrorAnalysis& errors);

std::string format_suspects_csv(const spec::Experiment& experiment,
                                std::span<const evaluation::SuspectLabel> suspects);

}  // namespace dnv2::report
