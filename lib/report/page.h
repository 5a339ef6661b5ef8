// Generates report.html, a single file that needs no JavaScript and no network access.
#pragma once

#include <span>
#include <string>

#include "detect/metrics/metrics.h"
#include "evaluation/gallery.h"
#include "evaluation/low_ap_causes.h"
#include "report/history.h"
#include "spec/experiment.h"

namespace dnv2::report {

struct Page {
  std::string run_name;
  std::span<const EpochRecord> history;  // the epochs so far; must not be empty
  bool is_final = false;
  bool is_early = false;  // true in the first half of the run, when a low AP is normal
  // The members below describe the latest epoch's validation, and are empty if it had none.
  detect::Metrics metrics;
  std::span<const evaluation::Diagnosis> diagnoses;
  evaluation::Gallery gallery;
};

// Returns the page's HTML. It depends only on the arguments and the gallery's image files.
std::string format_page(const spec::Experiment& experiment, const Page& page);

}  // namespace dnv2::report
