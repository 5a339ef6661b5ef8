#include "commands/prune/prune.h"

#include <algorithm>
#include <string>
#include <system_error>
#include <variant>
#include <vector>

#include "base/error.h"
#include "base/ledger.h"
#include "base/log.h"
#include "base/text.h"
#include "commands/prune/compute.h"
#include "commands/prune/slice.h"
#include "model/io/model_file.h"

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
  ledger.write(output, model_io::encode_model(pruned, model.metadata));

  return {std::move(model.graph), std::move(pruned), threshold, output};
}

}  // namespace dnv2::prune
