#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/json.h"
#include "base/ledger.h"
#include "base/log.h"
#include "base/text.h"
#include "commands/compare/compare.h"
#include "report/as_json.h"

namespace dnv2::compare {
namespace {

constexpr const char* kUnset = "-";

std::string setting_of(const Run& run, const std::string& field) {
  const auto found = run.settings.find(field);
  return found == run.settings.end() ? kUnset : found->second;
}

std::set<std::string> differing_fields(std::span<const Run> runs) {
  std::set<std::string> fields;
  for (const Run& run : runs) {
    for (const auto& [field, value] : run.settings) {
      if (std::ranges::any_of(runs,
                              [&](const Run& other) { return setting_of(other, field) != value; }))
        fields.insert(field);
    }
  }
  return fields;
}

// A line for each setting, with each run's value beneath it, since both may be long.
std::string format_settings(std::span<const Run> runs) {
  const std::size_t width = report::column_widths(score_rows(runs)).front();
  std::string text;
  for (const std::string& field : differing_fields(runs)) {
    text += fmt::format("  {}\n", field);
    for (const Run& run : runs)
      text += fmt::format("      {:{}}  {}\n", run.name, width, setting_of(run, field));
  }
  return text.empty() ? "No setting differs.\n" : "The settings that differ:\n" + text;
}

Json runs_as_json(std::span<const Run> runs) {
  const std::set<std::string> fields = differing_fields(runs);
  Json list = Json::array();
  for (const Run& run : runs) {
    Json settings = Json::object();
    for (const std::string& field : fields)
      settings[field] = run.settings.contains(field) ? Json(run.settings.at(field)) : Json();
    list.push_back({{"name", run.name},
                    {"map", percent_or_null(run.last().mean_average_precision)},
                    {"ap50_95", percent_or_null(run.last().coco_ap50_95)},
                    {"best_map", percent_or_null(run.best().mean_average_precision)},
                    {"gflop", run.gigaflops ? Json(*run.gigaflops) : Json()},
                    {"settings", settings},
                    {"epochs", report::as_json(run.history)}});
  }
  return list;
}

}  // namespace

std::vector<report::TableRow> score_rows(std::span<const Run> runs) {
  std::vector<report::TableRow> rows = {
      {"run", "epochs", "GFLOP", "mAP", "AP50:95", "best mAP", "in epoch"}};
  for (const Run& run : runs) {
    const report::EpochRecord best = run.best();
    rows.push_back({run.name,
                    fmt::format("{}/{}", run.history.back().epoch,
                                setting_of(run, "training_config.num_epochs")),
                    run.gigaflops ? fmt::format("{:.2f}", *run.gigaflops) : kUnset,
                    format_percent(run.last().mean_average_precision),
                    format_percent(run.last().coco_ap50_95),
                    format_percent(best.mean_average_precision),
                    best.mean_average_precision ? fmt::to_string(best.epoch) : kUnset});
  }
  return rows;
}

std::vector<report::TableRow> setting_rows(std::span<const Run> runs) {
  std::vector<report::TableRow> rows = {{"setting"}};
  for (const Run& run : runs) rows[0].push_back(run.name);
  for (const std::string& field : differing_fields(runs)) {
    report::TableRow& row = rows.emplace_back(1, field);
    for (const Run& run : runs) row.push_back(setting_of(run, field));
  }
  return rows;
}

void print_result(std::span<const Run> runs, const std::filesystem::path& file) {
  log::print(
      fmt::format("\n{}\n{}", report::format_table(score_rows(runs)), format_settings(runs)));
  if (std::ranges::any_of(differing_fields(runs), [](const std::string& field) {
        return field.starts_with("dataset_config.");
      })) {
    log::warning(
        "The runs' data differ, so their APs may not be comparable. evaluate --data scores each "
        "model on one folder");
  }
  Ledger(file.parent_path(), "compare", "give -o another name").write(file, format_page(runs));
  log::info("The curves are in {}", file.string());
  json_output::set_result({{"page", file.string()}, {"runs", runs_as_json(runs)}});
}

}  // namespace dnv2::compare
