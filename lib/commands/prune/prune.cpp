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
#include "commands/prune/table.h"
#include "model/io/model_file.h"
#include "report/next_step.h"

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

double choose_threshold(const Request& request, const graph::Graph& graph, const Ranking& ranking) {
  if (!request.target_compute) return request.threshold;
  const double threshold = threshold_for_compute(graph, ranking, *request.target_compute);
  log::info("--target_flops {} is met by --pruning_threshold {}", *request.target_compute,
            threshold);
  return threshold;
}

// train leaves its spec beside RESULTS/model.epoch-E.hdf5, and above RESULTS/weights/NAME.hdf5.
std::string spec_that_trained(const fs::path& model) {
  fs::path results = model.parent_path();
  if (results.filename() == "weights") results = results.parent_path();
  const fs::path spec = results / "experiment_spec.txt";
  std::error_code missing;
  return fs::exists(spec, missing) ? spec.string() : "TRAINING_SPEC";
}

void suggest_retraining(const fs::path& model, const fs::path& pruned) {
  report::suggest_next("win back its accuracy",
                       {"train", "-e", spec_that_trained(model), "-r",
                        fs::path(pruned).replace_extension().string() + "_retrained", "--set",
                        "model_config.load_graph=true", "--set",
                        "model_config.pretrained_model_file=" + pruned.string()});
}

}  // namespace

void prune_model(const Request& request, report::StatusLog& status) {
  const fs::path output = output_path(request);
  Ledger ledger(output.parent_path(), "prune", "give -o another name");
  ledger.require(output);
  const model_io::Model model = model_io::read_model(request.model);
  warn_about_unknown_exclusions(model.graph, request.criteria);

  const Ranking ranking(model.graph, request.criteria);
  const double threshold = choose_threshold(request, model.graph, ranking);
  const graph::Graph pruned = slice(model.graph, ranking.keep_above(threshold));
  ledger.write(output, model_io::encode_model(pruned, model.metadata));

  log::print(format_comparison(model.graph, pruned));
  const double ratio = static_cast<double>(graph::count_parameters(pruned).total) /
                       graph::count_parameters(model.graph).total;
  const std::string summary = fmt::format("Pruning ratio (pruned model / original model): {}",
                                          report::format_number(ratio));
  log::info("{}", summary);
  status.model_pruned(summary, ratio, pruned, output);
  if (ratio == 1) {
    log::warning(
        "Nothing was removed. Raise --pruning_threshold, or say what share of the compute to "
        "leave, as in --target_flops 0.3");
  }
  log::info("Saved the pruned model as {}", output.string());
  suggest_retraining(request.model, output);
}

}  // namespace dnv2::prune
