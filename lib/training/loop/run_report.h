// Keeps report.html up to date, and logs the classes that have a low AP.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/stopwatch.h"
#include "evaluation/scores.h"
#include "report/history.h"
#include "report/page.h"
#include "training/loop/results_folder.h"

namespace dnv2::training {

// Writes the report and its history. An I/O failure is logged, once, and does not end the job.
class RunReport {
 public:
  // Drops the history's epochs after `epochs_done`. `experiment` and `results` must outlive this.
  RunReport(const spec::Experiment& experiment, ResultsFolder& results, int epochs_done);

  // Records an epoch. Call it before saving the checkpoint, so that a kill cannot lose the epoch.
  void add_epoch(report::EpochRecord record,
                 const std::optional<evaluation::Evaluation>& evaluation, bool is_final);

 private:
  void log_diagnoses(std::span<const evaluation::Diagnosis> diagnoses, bool is_early);
  void write(const report::Page& page);
  void attempt(const auto& work);

  const spec::Experiment& experiment_;
  ResultsFolder& results_;
  std::vector<report::EpochRecord> history_;
  std::optional<Stopwatch> since_page_;
  bool has_diagnosed_ = false;
  bool has_warned_ = false;
};

}  // namespace dnv2::training
