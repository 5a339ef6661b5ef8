// The log of a run on a terminal: one aligned line for each epoch.
#pragma once

#include <string>

#include "detect/metrics/metrics.h"
#include "report/status_log.h"

namespace dnv2::report {

std::string format_epoch_headings(int max_epoch);

// `metrics` is null for an epoch without a validation.
std::string format_epoch_row(const EpochSummary& epoch, const detect::Metrics* metrics);

}  // namespace dnv2::report
