#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "base/json.h"
#include "base/log.h"
#include "commands/prune/prune.h"
#include "model/graph/compute.h"
#include "report/next_step.h"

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

// Returns the spec that train saved for a model in RESULTS/ or RESULTS/weights/, or a placeholder.
std::string spec_that_trained(const std::filesystem::path& model) {
  std::filesystem::path results = model.parent_path();
  if (results.filename() == "weights") results = results.parent_path();
  const std::filesystem::path spec = results / "experiment_spec.txt";
  std::error_code missing;
  return std::filesystem::exists(spec, missing) ? spec.string() : "TRAINING_SPEC";
}

Json size_as_json(const graph::Graph& graph) {
  return {{"parameters", graph::count_parameters(graph).total},
          {"gflop", 2e-9 * multiply_adds(graph)}};
}

void suggest_retraining(const std::filesystem::path& model, const std::filesystem::path& pruned) {
  report::suggest_next("win back its accuracy",
                       {"train", "-e", spec_that_trained(model), "-r",
                        std::filesystem::path(pruned).replace_extension().string() + "_retrained",
                        "--set", "model_config.load_graph=true", "--set",
                        "model_config.pretrained_model_file=" + pruned.string()});
}

}  // namespace

void print_result(const Request& request, const Result& result, report::StatusLog& status) {
  const auto& [before, pruned, threshold, output] = result;
  if (request.target_compute) {
    log::info("--target_flops {} is met by --pruning_threshold {}", *request.target_compute,
              threshold);
  }
  log::print(format_comparison(before, pruned));
  const double ratio = static_cast<double>(graph::count_parameters(pruned).total) /
                       graph::count_parameters(before).total;
  const std::string summary = fmt::format("Pruning ratio (pruned model / original model): {}",
                                          report::format_number(ratio));
  log::info("{}", summary);
  status.model_pruned(summary, ratio, pruned, output);
  if (ratio == 1) {
    log::warning(
        "Nothing was removed. Raise --pruning_threshold, or say what fraction of the compute to "
        "leave, as in --target_flops 0.3");
  }
  log::info("Saved the pruned model as {}", output.string());
  json_output::set_result({{"model", output.string()},
                           {"threshold", threshold},
                           {"before", size_as_json(before)},
                           {"after", size_as_json(pruned)}});
  suggest_retraining(request.model, output);
}

}  // namespace dnv2::prune
