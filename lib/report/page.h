// report.html: one file that needs no script and no network.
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
  std::span<const EpochRecord> history;  // not empty
  bool is_final = false;
  bool is_early = false;  // a low AP is then no cause for concern
  // Of the last epoch. Without a validation, these have no classes and no scenes.
  detect::Metrics metrics;
  std::span<const evaluation::Diagnosis> diagnoses;
  evaluation::Gallery gallery;
};

// Reads the gallery's images. The text depends on nothing else, such as the time.
std::string format_page(const spec::Experiment& experiment, const Page& page);

}  // namespace dnv2::report
