// Generates report.html, for a run or for one evaluation.
#pragma once

#include <span>
#include <string>

#include "evaluation/scores.h"
#include "report/history.h"
#include "spec/experiment.h"

namespace dnv2::report {

struct Page {
  std::string run_name;
  std::span<const EpochRecord> history;  // the epochs so far; empty for an evaluation
  bool is_final = false;
  bool is_early = false;  // true in the first half of the run, when a low AP is normal
  // The members below describe the latest epoch's validation, and are empty if it had none.
  detect::Metrics metrics;
  std::span<const evaluation::Diagnosis> diagnoses;
  evaluation::Gallery gallery;
  const evaluation::ErrorAnalysis* errors = nullptr;

  // Sets those members. The evaluation must outlive the page.
  void show(const evaluation::Evaluation& evaluation) {
    metrics = evaluation.metrics;
    diagnoses = evaluation.diagnoses;
    gallery = evaluation.gallery;
    errors = &evaluation.errors;
  }
};

// Returns the page's HTML. It depends only on the arguments and the gallery's image files.
std::string format_page(const spec::Experiment& experiment, const Page& page);

}  // namespace dnv2::report
