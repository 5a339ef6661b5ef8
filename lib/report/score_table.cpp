#include "report/score_table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"

namespace dnv2::report {
namespace {

template <typename Figures>
std::string percent_of(const std::optional<Figures>& figures, double Figures::* fraction) {
  return format_percent(figures ? std::optional(*figures.*fraction) : std::nullopt);
}

}  // namespace

std::vector<TableRow> score_rows(const detect::Metrics& metrics) {
  using detect::CocoPrecision;
  using detect::OperatingPoint;
  std::vector<TableRow> rows = {{"class", "labels", "excluded", "AP", "AP50", "AP50:95",
                                 "precision", "recall", "best F1", "threshold", "its precision",
                                 "its recall"}};
  for (const detect::ClassMetrics& target : metrics.classes) {
    rows.push_back(
        {target.name, fmt::to_string(target.labels), fmt::to_string(target.excluded_labels),
         target.is_in_mean ? format_percent(target.average_precision) : "-",
         percent_of(target.coco, &CocoPrecision::ap50),
         percent_of(target.coco, &CocoPrecision::ap50_95), format_percent(target.precision()),
         format_percent(target.recall()), percent_of(target.best_f1, &OperatingPoint::f1),
         target.best_f1 ? fmt::to_string(target.best_f1->threshold) : "-",
         percent_of(target.best_f1, &OperatingPoint::precision),
         percent_of(target.best_f1, &OperatingPoint::recall)});
  }
  return rows;
}

std::string where_thresholds_go(const spec::Experiment& experiment) {
  const auto dbscan_classes = std::ranges::count(
      experiment.classes, spec::ClusteringAlgorithm::kDbscan,
      [](const spec::TargetClass& target) { return target.clustering.algorithm; });
  const char* field =
      "dbscan_confidence_threshold under DBSCAN, and otherwise nms_confidence_threshold";
  if (dbscan_classes == 0) field = "nms_confidence_threshold";
  if (dbscan_classes == std::ssize(experiment.classes)) field = "dbscan_confidence_threshold";
  return fmt::format(
      "inference and export use the thresholds of the validation in training. To change one, set "
      "the class's {}.",
      field);
}

std::string format_scores(const detect::Metrics& metrics) {
  std::string text;
  if (metrics.coco) {
    text = fmt::format("\nCOCO AP50 (in %): {:.4f}\nCOCO AP50:95 (in %): {:.4f}\n",
                       100 * metrics.coco->ap50, 100 * metrics.coco->ap50_95);
  }
  return fmt::format("{}\n{}", text, format_table(score_rows(metrics)));
}

std::string format_brief_scores(const detect::Metrics& metrics) {
  using detect::CocoPrecision;
  using detect::OperatingPoint;
  std::vector<TableRow> rows = {
      {"class", "labels", "AP", "AP50:95", "threshold", "precision", "recall"}};
  std::int64_t labels = 0;
  for (const detect::ClassMetrics& target : metrics.classes) {
    labels += target.labels;
    rows.push_back({target.name, fmt::to_string(target.labels),
                    target.is_in_mean ? format_percent(target.average_precision) : "-",
                    percent_of(target.coco, &CocoPrecision::ap50_95),
                    target.best_f1 ? fmt::format("{:.2f}", target.best_f1->threshold) : "-",
                    percent_of(target.best_f1, &OperatingPoint::precision),
                    percent_of(target.best_f1, &OperatingPoint::recall)});
  }
  rows.push_back({"all", fmt::to_string(labels), format_percent(metrics.mean_average_precision),
                  percent_of(metrics.coco, &CocoPrecision::ap50_95), "", "", ""});
  return '\n' + format_table(rows);
}

}  // namespace dnv2::report
