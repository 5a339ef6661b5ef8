#include "training/loop/run_report.h"

#include <algorithm>
#include <exception>
#include <utility>

#include "base/log.h"
#include "report/error_tables.h"

namespace dnv2::training {
namespace {

// The shortest interval between rewrites of report.html before the first validation.
constexpr Seconds kPagePeriod{10};
constexpr int kMostLoggedDiagnoses = 10;

bool was_validated(const report::EpochRecord& record) {
  return record.mean_average_precision.has_value();
}

}  // namespace

void RunReport::attempt(const auto& work) {
  try {
    work();
  } catch (const std::exception& error) {
    if (!std::exchange(has_warned_, true)) {
      log::warning("{}. The job goes on, but its report will be incomplete.", error.what());
    }
  }
}

RunReport::RunReport(const spec::Experiment& experiment, ResultsFolder& results, int epochs_done)
    : experiment_(experiment), results_(results) {
  attempt([&] { history_ = report::rewind_history(results_.history(), epochs_done); });
}

void RunReport::add_epoch(report::EpochRecord record,
                          const std::optional<evaluation::Evaluation>& evaluation, bool is_final) {
  report::Page page{.run_name = results_.path(),
                    .is_final = is_final,
                    .is_early = !is_final && 2 * record.epoch <= experiment_.training.num_epochs};
  if (evaluation) {
    record.validation_cost = evaluation->cost;
    record.mean_average_precision = evaluation->metrics.mean_average_precision;
    if (evaluation->metrics.coco) record.coco_ap50_95 = evaluation->metrics.coco->ap50_95;
    page.show(*evaluation);
    log_diagnoses(page.diagnoses, page.is_early);
  }
  history_.push_back(record);
  page.history = history_;
  attempt([&] { report::append_to_history(results_.history(), record); });

  // Once there has been a validation, an epoch without one must not erase it from report.html.
  const bool are_curves_due = (!since_page_ || since_page_->elapsed() >= kPagePeriod) &&
                              std::ranges::none_of(history_, was_validated);
  if (evaluation || is_final || are_curves_due) attempt([&] { write(page); });
}

// Logs low APs. Early in a run, warns only once, and only of what more training cannot fix.
void RunReport::log_diagnoses(std::span<const evaluation::Diagnosis> diagnoses, bool is_early) {
  const bool is_first = !std::exchange(has_diagnosed_, true);
  std::vector<evaluation::Diagnosis> in_brief;
  int warnings = 0;
  for (const evaluation::Diagnosis& diagnosis : diagnoses) {
    const bool is_urgent = !is_early || (is_first && !diagnosis.may_need_only_training());
    if (is_urgent && ++warnings <= kMostLoggedDiagnoses) {
      evaluation::warn_about(diagnosis);
    } else if (is_urgent || diagnosis.may_need_only_training()) {
      in_brief.push_back(diagnosis);
    }
  }
  if (in_brief.empty() || (is_early && log::is_brief())) return;
  log::info("{} {}. The figures are in {}",
            warnings > kMostLoggedDiagnoses
                ? "More classes are lost"
                : "As is usual this early, some APs are low. Classes are lost",
            evaluation::list_by_stage(in_brief), results_.report().string());
}

void RunReport::write(const report::Page& page) {
  results_.write_report(report::format_page(experiment_, page));
  if (page.errors)
    results_.write_suspects(report::format_suspects_csv(experiment_, page.errors->suspects));
  if ((!since_page_ && !log::is_brief()) || page.is_final)
    log::info("The report is {}", results_.report().string());
  since_page_.emplace();
}

}  // namespace dnv2::training
