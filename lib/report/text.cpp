#include "report/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "base/log.h"
#include "model/graph/compute.h"
#include "model/graph/keras_names.h"
#include "report/table.h"

namespace dnv2::report {
namespace {

std::string with_decimal_point(std::string number) {
  if (number.find_first_not_of("-0123456789") == std::string::npos) number += ".0";
  return number;
}

std::string precision_table(const detect::Metrics& metrics) {
  std::vector<TableRow> rows = {{"class name", "average precision (in %)"}};
  for (const detect::ClassMetrics& target : metrics.classes) {
    rows.push_back({target.name, format_number(100 * target.average_precision)});
  }
  std::sort(rows.begin() + 1, rows.end());

  const std::vector<std::size_t> widths = column_widths(rows);
  const std::string rule = fmt::format("+-{0:-<{1}}-+-{0:-<{2}}-+", "", widths[0], widths[1]);
  std::string table = rule + '\n';
  for (const TableRow& row : rows) {
    table += fmt::format("| {:^{}} | {:^{}} |\n", row[0], widths[0], row[1], widths[1]);
    if (&row == &rows.front()) table += rule + '\n';
  }
  return table + rule;
}

TableRow layer_row(const graph::Graph& graph, const graph::Layer& layer) {
  std::vector<std::string_view> inputs;
  inputs.reserve(layer.inputs.size());
  for (const graph::LayerId input : layer.inputs) inputs.emplace_back(graph[input].name);
  const auto& [channels, size, stride] = layer.shape;
  return {fmt::format("{} ({})", layer.name, keras_class(layer.kind)),
          fmt::format("(None, {}, {}, {})", channels, size.height, size.width),
          fmt::to_string(layer.parameter_count()), fmt::to_string(fmt::join(inputs, ", "))};
}

}  // namespace

std::string format_duration(Seconds duration) {
  // An estimate made before any progress may be infinite, or not a number.
  constexpr Seconds kLongest = std::chrono::hours(99'999);
  const Seconds bounded = duration.count() > 0 ? std::min(duration, kLongest) : Seconds{};
  const std::chrono::hh_mm_ss time(std::chrono::round<std::chrono::microseconds>(bounded));
  return fmt::format("{}:{:02}:{:02}.{:06}", time.hours().count(), time.minutes().count(),
                     time.seconds().count(), time.subseconds().count());
}

std::string format_whole_seconds(Seconds duration) {
  const std::string text = format_duration(duration);
  return text.substr(0, text.find('.'));
}

std::string format_number(double value) { return with_decimal_point(fmt::format("{}", value)); }
std::string format_number(float value) { return with_decimal_point(fmt::format("{}", value)); }

std::string format_layers(const graph::Graph& graph) {
  std::vector<TableRow> rows = {{"Layer (type)", "Output Shape", "Param #", "Connected to"}};
  for (const graph::Layer& layer : graph.layers()) rows.push_back(layer_row(graph, layer));

  const std::vector<std::size_t> widths = column_widths(rows);
  const auto line = [&](const TableRow& row) {
    std::string text = fmt::format("{:{}}  {:{}}  {:{}}  {}", row[0], widths[0], row[1], widths[1],
                                   row[2], widths[2], row[3]);
    text.erase(text.find_last_not_of(' ') + 1);
    return text + '\n';
  };
  const auto rule = [&](char fill) {
    return std::string(widths[0] + widths[1] + widths[2] + widths[3] + 6, fill) + '\n';
  };
  std::string table = rule('_') + line(rows.front()) + rule('=');
  for (const TableRow& row : std::span(rows).subspan(1)) table += line(row);

  const auto [total, trainable] = graph::count_parameters(graph);
  return fmt::format("{}{}Total params: {}\nTrainable params: {}\nNon-trainable params: {}", table,
                     rule('='), fmt::group_digits(total), fmt::group_digits(trainable),
                     fmt::group_digits(total - trainable));
}

void print_network(const graph::Graph& graph) {
  if (!log::is_brief()) return log::print(format_layers(graph));
  const Size input = graph.input_shape().size;
  log::info("The network has {} parameters, and takes {:.2f} GFLOP at {}x{}",
            fmt::group_digits(graph::count_parameters(graph).total), 2e-9 * multiply_adds(graph),
            input.width, input.height);
}

std::string format_epoch_heading(int epoch, int max_epoch) {
  return fmt::format("Epoch {}/{}\n{:=<25}", epoch, max_epoch, "");
}

std::string format_evaluation(const detect::Metrics& metrics, std::optional<double> cost,
                              std::optional<Seconds> inference_time) {
  std::string text = "\n";
  if (cost) text += fmt::format("Validation cost: {:.6f}\n", *cost);
  text += fmt::format("Mean average_precision (in %): {:.4f}\n\n{}",
                      100 * metrics.mean_average_precision, precision_table(metrics));
  for (const detect::ClassMetrics& target : metrics.classes) {
    if (target.is_in_mean) continue;
    text += fmt::format("\n{:?} has no label to score, and is left out of the mean.", target.name);
  }
  if (inference_time) {
    text += fmt::format("\n\nMedian Inference Time: {:.6f}", inference_time->count());
  }
  return text;
}

}  // namespace dnv2::report
