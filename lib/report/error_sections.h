#pragma once

#include <string>

#include "evaluation/error_analysis.h"

namespace dnv2::report {

// Returns the error analysis as sections of report.html. Reads the suspects' images.
std::string error_sections(const spec::Experiment& experiment,
                           const evaluation::ErrorAnalysis& errors);

}  // namespace dnv2::report
