#include "report/error_sections.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "report/error_tables.h"
#include "report/html.h"
#include "report/scene_picture.h"

namespace dnv2::report {
namespace {

constexpr int kMostMatrixClasses = 24;
constexpr std::size_t kMostShownSuspects = 20;

// Returns a row of a bar chart. `length` is from 0 to 1.
std::string bar_row(std::string_view name, std::string_view remark, double length,
                    std::string_view value) {
  return fmt::format(
      R"(<tr><td>{} <span class="note">{}</span></td><td class="bar"><i style="width:{:.1f}%"></i></td><td>{}</td></tr>)",
      name, remark, 100 * length, value);
}

std::string cost_figure(const detect::ErrorCosts& costs) {
  constexpr std::array kRemarks = {
      "on an object of another", "IoU 0.1 to 0.5", "both are wrong", "of a match", "on no object",
      "no box near it"};
  const double most = std::max(std::ranges::max(costs), 0.01);
  std::string rows;
  for (std::size_t kind = 0; kind < costs.size(); ++kind) {
    rows += bar_row(detect::kErrorKindNames.at(kind), kRemarks.at(kind), costs.at(kind) / most,
                    format_percent(costs.at(kind)));
  }
  return figure("AP50 lost", "by kind of error",
                fmt::format(R"(<table class="second">{}</table>)", rows));
}

std::string size_figure(std::span<const detect::SizePrecision> sizes) {
  constexpr std::array kSides = {"up to 32²", "32² to 96²", "over 96²"};
  std::string rows;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const auto& [name, areas, labels, coco] = sizes[i];
    rows += bar_row(
        name, fmt::format("{} pixels, {} {}", kSides.at(i), labels, noun_for(labels, "label")),
        coco ? coco->ap50 : 0,
        coco ? fmt::format("{} / {}", format_percent(coco->ap50), format_percent(coco->ap50_95))
             : "-");
  }
  return figure("AP50 / AP50:95", "by object size",
                fmt::format(R"(<table class="first">{}</table>)", rows));
}

std::string confusion_section(const spec::Experiment& experiment,
                              const detect::Confusion& confusion) {
  const auto classes = static_cast<int>(experiment.classes.size());
  const std::vector<int> shown = confused_classes(confusion, classes, kMostMatrixClasses);
  const std::vector<TableRow> rows = confusion_rows(experiment, confusion, shown);
  std::map<int, double> totals;
  for (const auto& [pair, count] : confusion) totals[pair.first] += count;

  std::string table = "<table>\n<tr>";
  for (const std::string& heading : rows[0])
    table += fmt::format("<th>{}</th>", html_text(heading));
  for (std::size_t row = 0; row < shown.size(); ++row) {
    table += fmt::format("</tr>\n<tr><td>{}</td>", html_text(rows[row + 1][0]));
    for (std::size_t column = 0; column < shown.size(); ++column) {
      const auto count = confusion.find({shown[row], shown[column]});
      table += count == confusion.end()
                   ? "<td></td>"
                   : fmt::format(R"(<td class="{}" style="--share:{:.0f}%">{}</td>)",
                                 row == column ? "first" : "second",
                                 8 + 60 * count->second / totals[shown[row]], count->second);
    }
  }
  const std::string limit =
      classes > kMostMatrixClasses
          ? fmt::format(" These are the {} most confused classes.", kMostMatrixClasses)
          : "";
  return section(
      "Confusion",
      "A row has a class's labels, by what was found in their place above the best-F1 thresholds." +
          limit,
      "table matrix", table + "</tr>\n</table>\n");
}

std::string suspects_section(const spec::Experiment& experiment,
                             std::span<const evaluation::SuspectLabel> suspects) {
  const auto name_of = [&](int class_index) {
    return html_text(experiment.classes[class_index].name);
  };
  std::string pictures;
  for (const auto& suspect : suspects.first(std::min(suspects.size(), kMostShownSuspects))) {
    const std::string caption = fmt::format(
        R"(<p>{}{}</p><p class="note" title="{}">{}</p>)",
        key("match",
            fmt::format("{} {:.2f}", name_of(suspect.found.class_index), suspect.found.confidence)),
        suspect.label ? key("missed", name_of(suspect.label->class_index)) : "",
        html_text(suspect.image.path.string()), html_text(suspect.image.path.filename().string()));
    pictures += figure(suspect.kind_name(), fmt::to_string(&suspect - suspects.data() + 1),
                       draw_suspect(suspect) + caption);
  }
  return section("Labels to check",
                 fmt::format("Where the model is surest that a label is wrong or missing. "
                             "suspects.csv lists all {}. {}{}",
                             suspects.size(), key("match", "found"), key("missed", "label")),
                 "suspects", pictures);
}

}  // namespace

std::string error_sections(const spec::Experiment& experiment,
                           const evaluation::ErrorAnalysis& errors) {
  return section("Errors",
                 "What AP50 would gain if one kind of error were fixed, as TIDE defines them, and "
                 "COCO's APs by size.",
                 "findings", cost_figure(errors.costs) + size_figure(errors.sizes)) +
         confusion_section(experiment, errors.confusion) +
         suspects_section(experiment, errors.suspects);
}

}  // namespace dnv2::report
