#include <fmt/format.h>

#include <algorithm>

#include "commands/compare/compare.h"
#include "report/chart.h"
#include "report/html.h"

namespace dnv2::compare {
namespace {

using report::EpochRecord;

// Returns the classes of page.css that tell a run's lines from the others'.
std::string style_of(std::size_t run) {
  constexpr std::size_t kColours = 6;
  return fmt::format("run{}{}", run % kColours, run / kColours % 2 == 1 ? " dashed" : "");
}

std::string curves_of(std::span<const Run> runs) {
  int epochs = 1;
  for (const Run& run : runs) epochs = std::max(epochs, run.history.back().epoch);
  const auto chart = [&](std::string_view title, auto member, bool is_percentage) -> std::string {
    std::vector<report::Series> lines;
    lines.reserve(runs.size());
    for (const Run& run : runs) {
      lines.push_back(
          report::series_of(style_of(lines.size()), run.history, member, is_percentage ? 100 : 1));
    }
    if (std::ranges::all_of(lines, [](const auto& line) { return line.points.empty(); })) return {};
    const report::Axis up =
        is_percentage ? report::counting_axis(100) : report::logarithmic_axis(lines);
    return report::figure(
        title, "", draw_chart(title, report::kCurveSize, report::counting_axis(epochs), up, lines));
  };
  return chart("mAP", &EpochRecord::mean_average_precision, true) +
         chart("AP50:95", &EpochRecord::coco_ap50_95, true) +
         chart("Training loss", &EpochRecord::loss, false) +
         chart("Validation cost", &EpochRecord::validation_cost, false) +
         chart("Learning rate", &EpochRecord::learning_rate, false);
}

}  // namespace

std::string format_page(std::span<const Run> runs) {
  std::string keys;
  for (std::size_t i = 0; i < runs.size(); ++i)
    keys += report::key(style_of(i), report::html_text(runs[i].name)) + ' ';
  const std::vector<report::TableRow> settings = setting_rows(runs);
  return report::html_document(
      "Comparison", fmt::format("{} runs", runs.size()),
      report::section("Scores", "Those of each run's last validation, in percent.", "table",
                      report::html_table(score_rows(runs))) +
          report::section("Curves", "By epoch. " + keys, "curves", curves_of(runs)) +
          report::section("Settings that differ", "By the names that --set takes.",
                          "table settings",
                          settings.size() > 1 ? report::html_table(settings) : ""));
}

}  // namespace dnv2::compare
