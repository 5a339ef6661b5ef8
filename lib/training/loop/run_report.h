// Keeps report.html up to date, and tells the log about classes with a low AP.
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

// A failure to read or write is logged, once, and does not end the job.
class RunReport {
 public:
  // Forgets the epochs after `epochs_done`. The experiment and the folder must outlive this.
  RunReport(const spec::Experiment& experiment, ResultsFolder& results, int epochs_done);

  // Call it before the epoch's checkpoint is saved, so that no kill can lose the epoch.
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
