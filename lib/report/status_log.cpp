#include "report/status_log.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/files.h"

namespace dnv2::report {
namespace {

constexpr std::string_view kStatusFile = "status.json";
constexpr std::string_view kEvaluated = "Evaluation metrics generated.";

// Lines are formatted by hand, because the JSON library would not reproduce TAO's spacing and
// digits, which scripts that grep this file rely on.

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/true,
                                   nlohmann::json::error_handler_t::replace);
}

std::string json_number(auto value) { return std::isfinite(value) ? format_number(value) : "null"; }

std::string json_rounded(double value, int decimals) {
  const double scale = std::pow(10, decimals);
  return json_number(std::rint(value * scale) / scale);
}

std::string json_percent(double fraction) { return json_rounded(100 * fraction, 4); }

std::string member(std::string_view key, const auto& json) {
  return fmt::format("{}: {}", json_string(key), json);
}

std::string json_object(const std::vector<std::string>& members) {
  return fmt::format("{{{}}}", fmt::join(members, ", "));
}

std::vector<std::string> model_size(const graph::Graph& graph, const std::filesystem::path& file) {
  std::error_code failure;
  const auto bytes = static_cast<double>(std::filesystem::file_size(file, failure));
  const auto parameters = static_cast<double>(graph::count_parameters(graph).total);
  return {member("size", failure ? "null" : json_number(bytes / kMebibyte)),
          member("param_count", json_number(parameters / 1e6))};
}

// Returns the per-class metrics other than TAO's AP, as JSON members grouped by metric name.
std::map<std::string, std::vector<std::string>> further_figures(const detect::Metrics& metrics) {
  std::map<std::string, std::vector<std::string>> figures;
  for (const detect::ClassMetrics& target : metrics.classes) {
    const auto add = [&](const char* key, std::optional<double> fraction) {
      if (fraction) figures[key].push_back(member(target.name, json_percent(*fraction)));
    };
    add("precision", target.precision());
    add("recall", target.recall());
    if (const auto& best = target.best_f1) {
      add("best_f1", best->f1);
      add("best_f1_precision", best->precision);
      add("best_f1_recall", best->recall);
      figures["best_f1_threshold"].push_back(member(target.name, json_number(best->threshold)));
    }
    if (target.coco) {
      add("coco_ap50", target.coco->ap50);
      add("coco_ap50_95", target.coco->ap50_95);
    }
  }
  return figures;
}

// Returns the string under `key` in a line of JSON, or "" if there is no such string.
std::string text_at(const std::string& line, const char* key) {
  const auto entry = nlohmann::json::parse(line, nullptr, /*allow_exceptions=*/false);
  return entry.contains(key) && entry[key].is_string() ? entry[key].get<std::string>() : "";
}

bool is_status_line(const std::string& line) {
  return !text_at(line, "status").empty() && !text_at(line, "time").empty();
}

}  // namespace

StatusLog::StatusLog(const std::filesystem::path& results_folder, Mode mode) : mode_(mode) {
  if (results_folder.empty()) return;
  const std::filesystem::path file = results_folder / kStatusFile;
  const std::vector<std::string> lines = whole_lines(file);
  if (!lines.empty() && std::ranges::none_of(lines, is_status_line)) {
    throw InputError("{} is not a log of jobs. Move it away, or give -r another folder",
                     file.string());
  }
  file_.emplace(file);
}

void StatusLog::started(std::string_view message) {
  if (!file_) return;
  const auto is_of_same_job = [&](const std::string& line) {
    return is_status_line(line) &&
           (text_at(line, "status") != "STARTED" || text_at(line, "message") == message);
  };
  const bool overwrites =
      mode_ == Mode::kOverwrite && std::ranges::all_of(whole_lines(path()), is_of_same_job);
  filter_lines(path(), [&](const std::string& /*line*/) { return !overwrites; });
  write("STARTED", message);
}

void StatusLog::running(std::string_view message) { write("RUNNING", message); }
void StatusLog::succeeded(std::string_view message) { write("SUCCESS", message); }
void StatusLog::failed(std::string_view message) { write("FAILURE", message); }

void StatusLog::epoch_finished(const EpochSummary& summary) {
  graphical_ =
      json_object({member("loss", json_number(summary.loss)),
                   member("learning_rate", json_string(format_number(summary.learning_rate)))});
  write("RUNNING", "",
        {member("epoch", summary.epoch), member("max_epoch", summary.max_epoch),
         member("time_per_epoch", json_string(format_duration(summary.time_taken))),
         member("eta", json_string(format_duration(summary.time_left)))});
}

void StatusLog::model_constructed(const graph::Graph& graph, const std::filesystem::path& file) {
  write("RUNNING", "Model constructed.", model_size(graph, file));
}

void StatusLog::model_saved(const graph::Graph& graph, const std::filesystem::path& file) {
  kpi_ = json_object(model_size(graph, file));
  running("Model saved.");
}

void StatusLog::model_exported(const graph::Graph& graph, const std::filesystem::path& file) {
  write("SUCCESS", "Export complete.", model_size(graph, file));
}

void StatusLog::model_pruned(std::string_view message, double ratio, const graph::Graph& graph,
                             const std::filesystem::path& file) {
  Members figures = model_size(graph, file);
  figures.insert(figures.begin(), member("pruning_ratio", json_number(ratio)));
  kpi_ = json_object(figures);
  running(message);
}

void StatusLog::evaluated(const detect::Metrics& metrics, std::optional<double> cost) {
  Members classes;
  for (const detect::ClassMetrics& target : metrics.classes) {
    classes.push_back(member(target.name, json_percent(target.average_precision)));
  }
  Members tables = {member("average_precision", json_object(classes))};
  for (const auto& [key, figures] : further_figures(metrics)) {
    tables.push_back(member(key, json_object(figures)));
  }
  categorical_ = json_object(tables);

  Members totals;
  if (cost) totals.push_back(member("validation cost", json_rounded(*cost, 8)));
  totals.push_back(member("mean average precision", json_percent(metrics.mean_average_precision)));
  if (metrics.coco) {
    totals.push_back(member("coco_ap50", json_percent(metrics.coco->ap50)));
    totals.push_back(member("coco_ap50_95", json_percent(metrics.coco->ap50_95)));
  }
  kpi_ = json_object(totals);
  running(kEvaluated);
}

void StatusLog::dataset_converted(const std::map<std::string, std::int64_t>& objects) {
  Members classes;
  for (const auto& [name, count] : objects) classes.push_back(member(name, count));
  categorical_ = json_object({member("num_objects", json_object(classes))});
  running("Cumulative object statistics");
}

void StatusLog::write(std::string_view status, std::string_view message, Members data) {
  if (!file_) return;
  Members line = std::move(data);
  const auto add_text = [&](std::string_view key, std::string_view text) {
    line.push_back(member(key, json_string(text)));
  };
  const std::time_t seconds = std::time(nullptr);
  std::tm now{};
  localtime_r(&seconds, &now);
  add_text("date", fmt::format("{}/{}/{}", now.tm_mon + 1, now.tm_mday, now.tm_year + 1900));
  add_text("time", fmt::format("{}:{}:{}", now.tm_hour, now.tm_min, now.tm_sec));
  add_text("status", status);
  add_text("verbosity", "INFO");
  if (!message.empty()) add_text("message", message);
  if (!categorical_.empty()) line.push_back(member("categorical", categorical_));
  if (!graphical_.empty()) line.push_back(member("graphical", graphical_));
  if (!kpi_.empty()) line.push_back(member("kpi", kpi_));
  file_->append(json_object(line) + '\n');
}

std::string last_status(const std::filesystem::path& results_folder) {
  const std::vector<std::string> lines = whole_lines(results_folder / kStatusFile);
  return lines.empty() ? "" : text_at(lines.back(), "status");
}

std::string last_message(const std::filesystem::path& results_folder) {
  const std::vector<std::string> lines = whole_lines(results_folder / kStatusFile);
  return lines.empty() ? "" : text_at(lines.back(), "message");
}

void rewind_status(const std::filesystem::path& results_folder, int epochs_done) {
  bool is_undone = false;
  filter_lines(results_folder / kStatusFile, [&](const std::string& line) {
    if (!is_status_line(line)) return true;
    // A STARTED line may begin another command, whose validation must be kept.
    if (text_at(line, "status") == "STARTED") is_undone = false;
    const auto entry = nlohmann::json::parse(line);
    const bool is_epoch = entry.contains("epoch");
    if (is_epoch) is_undone = entry["epoch"] > epochs_done;
    const bool is_validation = entry.contains("message") && entry["message"] == kEvaluated;
    return !is_undone || !(is_epoch || is_validation);
  });
}

}  // namespace dnv2::report
