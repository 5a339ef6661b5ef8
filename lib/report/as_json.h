// Figures as they stand in the documents of --json. Scores are percentages.
#pragma once

#include <span>

#include "base/json_output.h"
#include "evaluation/scores.h"
#include "report/history.h"

namespace dnv2::report {

Json as_json(const spec::Experiment& experiment, const evaluation::Evaluation& evaluation);
Json as_json(std::span<const EpochRecord> history);

}  // namespace dnv2::report
