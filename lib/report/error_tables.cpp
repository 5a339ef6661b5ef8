#include "report/error_tables.h"

#include <absl/strings/str_replace.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "base/text.h"

namespace dnv2::report {
namespace {

constexpr int kMostLoggedClasses = 8;

// Quotes a user's text. A spreadsheet would run one that starts like a formula.
std::string csv_text(std::string_view text) {
  const bool is_like_formula = text.find_first_of("=+-@\t\r") == 0;
  return fmt::format("\"{}{}\"", is_like_formula ? "'" : "",
                     absl::StrReplaceAll(text, {{"\"", "\"\""}}));
}

std::string csv_object(const spec::Experiment& experiment, int class_index, const Box& box) {
  return fmt::format("{},{:.1f},{:.1f},{:.1f},{:.1f}",
                     csv_text(experiment.classes[class_index].name), box.x1, box.y1, box.x2,
                     box.y2);
}

}  // namespace

std::vector<TableRow> error_cost_rows(const detect::ErrorCosts& costs) {
  std::vector<TableRow> rows = {{"error"}, {"AP50 lost"}};
  for (std::size_t kind = 0; kind < costs.size(); ++kind) {
    rows[0].emplace_back(detect::kErrorKindNames.at(kind));
    rows[1].push_back(format_percent(costs.at(kind)));
  }
  return rows;
}

std::vector<TableRow> size_rows(std::span<const detect::SizePrecision> sizes) {
  std::vector<TableRow> rows = {{"size"}, {"labels"}, {"AP50"}, {"AP50:95"}};
  for (const auto& [name, areas, labels, coco] : sizes) {
    rows[0].emplace_back(name);
    rows[1].push_back(fmt::to_string(labels));
    rows[2].push_back(coco ? format_percent(coco->ap50) : "-");
    rows[3].push_back(coco ? format_percent(coco->ap50_95) : "-");
  }
  return rows;
}

std::vector<int> confused_classes(const detect::Confusion& confusion, int classes, int most) {
  std::vector<std::int64_t> mistakes(classes);
  for (const auto& [pair, count] : confusion) {
    const auto [label, found] = pair;
    if (label == found || label == detect::kNoClass || found == detect::kNoClass) continue;
    mistakes[label] += count;
    mistakes[found] += count;
  }
  std::vector<int> shown(classes);
  std::iota(shown.begin(), shown.end(), 0);
  std::ranges::stable_sort(shown, std::greater{}, [&](int index) { return mistakes[index]; });
  shown.resize(std::min(classes, most));
  std::ranges::sort(shown);
  shown.push_back(detect::kNoClass);
  return shown;
}

std::vector<TableRow> confusion_rows(const spec::Experiment& experiment,
                                     const detect::Confusion& confusion,
                                     std::span<const int> shown) {
  const auto name_of = [&](int index, const char* none) {
    return index == detect::kNoClass ? none : experiment.classes[index].name;
  };
  std::vector<TableRow> rows = {{"label \\ found"}};
  for (const int found : shown) rows[0].push_back(name_of(found, "(missed)"));
  for (const int label : shown) {
    TableRow& row = rows.emplace_back(1, name_of(label, "(no label)"));
    for (const int found : shown) {
      const auto count = confusion.find({label, found});
      row.push_back(count == confusion.end() ? "." : fmt::to_string(count->second));
    }
  }
  return rows;
}

std::string format_errors(const spec::Experiment& experiment,
                          const evaluation::ErrorAnalysis& errors) {
  const auto classes = static_cast<int>(experiment.classes.size());
  const std::vector<int> shown = confused_classes(errors.confusion, classes, kMostLoggedClasses);
  std::string text = fmt::format("{}\n{}\n{}", format_table(error_cost_rows(errors.costs)),
                                 format_table(size_rows(errors.sizes)),
                                 format_table(confusion_rows(experiment, errors.confusion, shown)));
  if (classes > kMostLoggedClasses)
    text += fmt::format("  (the {} most confused classes)\n", kMostLoggedClasses);
  return text;
}

std::string format_suspects_csv(const spec::Experiment& experiment,
                                std::span<const evaluation::SuspectLabel> suspects) {
  std::string text =
      "rank,score,suspicion,image,found_class,found_left,found_top,found_right,found_bottom,"
      "confidence,label_class,label_left,label_top,label_right,label_bottom\n";
  int rank = 0;
  for (const evaluation::SuspectLabel& suspect : suspects) {
    const auto& label = suspect.label;
    text += fmt::format("{},{:.3f},{},{},{},{:.3f},{}\n", ++rank, suspect.score,
                        suspect.kind_name(), csv_text(suspect.image.path.string()),
                        csv_object(experiment, suspect.found.class_index, suspect.found.box),
                        suspect.found.confidence,
                        label ? csv_object(experiment, label->class_index, label->box) : ",,,,");
  }
  return text;
}

}  // namespace dnv2::report
