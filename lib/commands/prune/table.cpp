#include "commands/prune/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <variant>

#include "model/graph/compute.h"

namespace dnv2::prune {
namespace {

constexpr std::string_view kOtherLayers = "other layers";

struct Figures {
  std::int64_t parameters = 0;
  std::int64_t compute = 0;
  std::string filters;
};

Figures figures_of_layer(const graph::Graph& graph, graph::LayerId id) {
  return {graph[id].parameter_count(), multiply_adds(graph, id),
          fmt::to_string(graph[id].shape.channels)};
}

Figures figures_of_network(const graph::Graph& graph) {
  return {graph::count_parameters(graph).total, multiply_adds(graph)};
}

}  // namespace

std::string format_comparison(const graph::Graph& before, const graph::Graph& after) {
  std::size_t width = kOtherLayers.size();
  for (const graph::Layer& layer : before.layers()) width = std::max(width, layer.name.size());

  const Size input = before.input_shape().size;
  std::string table =
      fmt::format("{:{}}  {:>13}  {:>21}  {:>29}\n", "", width, "Filters", "Parameters",
                  fmt::format("M multiply-adds at {}x{}", input.width, input.height));
  const auto add_line = [&](std::string_view name, const auto&... cells) {
    table += fmt::format("{:{}}  ", name, width);
    table += fmt::format("{:>6} {:>6}  {:>10} {:>10}  {:>10} {:>10} {:>7}\n", cells...);
  };
  const auto add_row = [&](std::string_view name, const Figures& was, const Figures& is) {
    const auto millions = [](std::int64_t count) { return fmt::format("{:.2f}", count / 1e6); };
    add_line(name, was.filters, is.filters, was.parameters, is.parameters, millions(was.compute),
             millions(is.compute),
             was.compute > 0 ? fmt::format("{:.1f}%", 100.0 * is.compute / was.compute) : "-");
  };

  add_line("Layer", "before", "after", "before", "after", "before", "after", "left");
  Figures others_before{.parameters = graph::count_parameters(before).total};
  Figures others_after{.parameters = graph::count_parameters(after).total};
  for (graph::LayerId id = 0; id < before.size(); ++id) {
    if (!before[id].is<graph::Conv>()) continue;
    const Figures was = figures_of_layer(before, id);
    const Figures is = figures_of_layer(after, id);
    add_row(before[id].name, was, is);
    others_before.parameters -= was.parameters;
    others_after.parameters -= is.parameters;
  }
  add_row(kOtherLayers, others_before, others_after);
  add_row("total", figures_of_network(before), figures_of_network(after));
  table.pop_back();
  return table;
}

}  // namespace dnv2::prune
