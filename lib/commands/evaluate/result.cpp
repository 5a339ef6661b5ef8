#include "base/json.h"
#include "base/ledger.h"
#include "base/log.h"
#include "commands/evaluate/evaluate.h"
#include "report/as_json.h"
#include "report/error_tables.h"
#include "report/history.h"
#include "report/next_step.h"
#include "report/page.h"
#include "report/score_table.h"
#include "report/text.h"

namespace dnv2::evaluate {
namespace {

void print_scores(const spec::Experiment& experiment, const Result& result) {
  const evaluation::Evaluation& figures = result.evaluation;
  if (log::is_brief()) return log::print(report::format_brief_scores(figures.metrics));
  const auto time = result.model.empty() ? std::nullopt : std::optional(figures.median_time);
  log::print(report::format_evaluation(figures.metrics, figures.cost, time));
  log::print(report::format_scores(figures.metrics));
  log::info("{}", report::where_thresholds_go(experiment));
}

void write_reports(const spec::Experiment& experiment, const Result& result,
                   const std::filesystem::path& folder) {
  Ledger ledger(folder, "evaluate", "give -r another folder");
  report::Page page{.run_name = result.model.empty() ? "Detections" : result.model};
  page.show(result.evaluation);
  // In a run's folder, report.html is train's.
  const bool is_run = std::filesystem::exists(folder / report::kHistoryFile);
  const std::filesystem::path html =
      ledger.free_name(folder / (is_run ? "evaluation.html" : "report.html"));
  const std::filesystem::path csv = ledger.free_name(folder / "suspects.csv");
  ledger.write(html, report::format_page(experiment, page));
  ledger.write(csv, report::format_suspects_csv(experiment, result.evaluation.errors.suspects));
  log::info("The report is {}, and the labels to check are in {}", html.string(), csv.string());
}

}  // namespace

void print_result(const spec::Experiment& experiment, const Result& result,
                  report::StatusLog& status) {
  const evaluation::Evaluation& figures = result.evaluation;
  print_scores(experiment, result);
  log::print(report::format_errors(experiment, figures.errors));
  status.evaluated(figures.metrics, figures.cost);
  json_output::set_result(report::as_json(experiment, figures));
  for (const evaluation::Diagnosis& diagnosis : figures.diagnoses) warn_about(diagnosis);

  if (status.path().empty()) {
    log::info("Add -r FOLDER for a report with pictures, and a list of the labels to check");
  } else {
    log::info("These figures are also in {}", status.path().string());
    write_reports(experiment, result, status.path().parent_path());
  }
  if (result.model.empty()) return;

  std::vector<std::string> command = {
      "inference", "-m", result.model, "-i", result.first_image.parent_path(), "-r", "detections"};
  if (!result.model_records_spec) command.insert(command.end(), {"-e", "INFERENCE_SPEC"});
  report::suggest_next("see what it finds", command);
}

}  // namespace dnv2::evaluate
