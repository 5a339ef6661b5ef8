#include "commands/prune/prune.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <system_error>
#include <vector>

#include "base/error.h"
#include "base/ledger.h"
#include "base/log.h"
#include "base/text.h"
#include "commands/prune/slice.h"
#include "model/graph/compute.h"
#include "model/io/model_file.h"
#include "spec/relocation.h"

namespace dnv2::prune {
namespace {

namespace fs = std::filesystem;

fs::path output_path(const Request& request) {
  fs::path output = request.output;
  if (!output.has_filename()) {
    throw InputError("-o {:?} names no file; add one, such as pruned.hdf5", output.string());
  }
  if (output.extension() != ".hdf5") output += ".hdf5";
  std::error_code missing;
  if (fs::equivalent(request.model, output, missing)) {
    throw InputError("{} is the model to prune, and would be lost; give -o another name",
                     output.string());
  }
  return output;
}

void warn_about_unknown_exclusions(const graph::Graph& graph, const Criteria& criteria) {
  std::vector<std::string> convolutions;
  for (const graph::Layer& layer : graph.layers()) {
    if (layer.is<graph::Conv>()) convolutions.push_back(layer.name);
  }
  for (const std::string& name : criteria.excluded_layers) {
    if (name.empty() || std::ranges::count(convolutions, name) > 0) continue;
    const std::optional<std::string> guess = closest_match(name, convolutions);
    log::warning("--excluded_layers: the model has no convolution {:?}, so it is ignored{}", name,
                 guess ? fmt::format("; did you mean {}?", *guess) : "");
  }
}

double fraction_of_compute(const graph::Graph& graph, const KeptChannels& kept) {
  std::int64_t left = 0;
  for (graph::LayerId id = 0; id < graph.size(); ++id) {
    left += multiply_adds(graph, id, [&](graph::LayerId layer) { return std::ssize(kept[layer]); });
  }
  return static_cast<double>(left) / multiply_adds(graph);
}

// Returns the smallest pruning threshold that leaves at most `fraction` of the multiply-adds.
// Throws InputError if minimum widths and excluded layers keep more than that at every threshold.
double threshold_for_compute(const graph::Graph& graph, const Ranking& ranking, double fraction) {
  const auto fraction_at = [&](double threshold) {
    return fraction_of_compute(graph, ranking.keep_above(threshold));
  };
  const std::vector<double> thresholds = ranking.thresholds();
  const auto least = std::ranges::partition_point(
      thresholds, [&](double threshold) { return fraction_at(threshold) > fraction; });
  if (least != thresholds.end()) return *least;

  constexpr double kDigits = 1e4;
  throw InputError(
      "--target_flops {} is out of reach: the least is {}. Raise it, lower --min_num_filters or "
      "--pruning_granularity, or exclude fewer layers",
      fraction, std::ceil(fraction_at(thresholds.back()) * kDigits) / kDigits);
}

}  // namespace

Result prune_model(const Request& request) {
  const fs::path output = output_path(request);
  Ledger ledger(output.parent_path(), "prune", "give -o another name");
  ledger.require(output);
  model_io::Model model = model_io::read_model(request.model);
  warn_about_unknown_exclusions(model.graph, request.criteria);

  const Ranking ranking(model.graph, request.criteria);
  const double threshold =
      request.target_compute ? threshold_for_compute(model.graph, ranking, *request.target_compute)
                             : request.threshold;
  graph::Graph pruned = slice(model.graph, ranking.keep_above(threshold));
  model.metadata.spec_text =
      spec::recorded_for_copy(model.metadata.spec_text, request.model, output);
  model.metadata.thresholds.clear();  // pruning changes the scores
  ledger.write(output, model_io::encode_model(pruned, model.metadata));

  return {std::move(model.graph), std::move(pruned), threshold, output};
}

}  // namespace dnv2::prune
