#include "model/io/model_fit.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

namespace dnv2::model_io {
namespace {

// Returns the model's class index for each required class, or nothing if names cannot be matched.
std::vector<int> match_classes(const Model& model, const std::string& file,
                               const ModelRequirements& requirements, Diagnostics& diagnostics) {
  const std::vector<std::string>& listed = requirements.classes;
  const std::vector<std::string>& recorded = model.metadata.class_names;
  if (model.graph.class_count() != std::ssize(listed)) {
    diagnostics.error(
        requirements.classes_at,
        fmt::format("the number of classes is {} here and {} in {}. List the model's classes{}{}",
                    listed.size(), model.graph.class_count(), file, recorded.empty() ? "" : ": ",
                    fmt::join(recorded, ", ")));
    return {};
  }
  if (recorded.size() != listed.size()) return {};

  constexpr int kNoHead = -1;
  std::map<std::string, int> unmatched;
  for (int head = 0; head < std::ssize(recorded); ++head)
    unmatched[ascii_lower(recorded[head])] = head;
  std::vector<int> heads;
  for (const std::string& name : listed) {
    const auto match = unmatched.extract(ascii_lower(name));
    heads.push_back(match ? match.mapped() : kNoHead);
  }
  int spare = 0;
  for (std::size_t i = 0; i < listed.size(); ++i) {
    if (heads[i] != kNoHead) continue;
    if (requirements.new_classes == NewClasses::kRefused) {
      diagnostics.error(requirements.classes_at,
                        fmt::format("{} was not trained for {:?}. List the model's classes: {}",
                                    file, listed[i], fmt::join(recorded, ", ")));
      return {};
    }
    while (std::ranges::count(heads, spare) > 0) ++spare;
    heads[i] = spare;
    log::info("{:?} starts from the head that {} has for {:?}", listed[i], file, recorded[spare]);
  }
  return heads;
}

// Reorders a head's filters by class. They are the last axis, and each class's are consecutive.
void reorder_filters(graph::Layer& head, const std::vector<int>& classes) {
  const std::size_t filters = head.shape.channels;
  const std::size_t run = filters / classes.size();
  for (graph::Weight& weight : head.weights) {
    const std::vector<float> old = weight.values;
    for (std::size_t i = 0; i < old.size(); ++i) {
      const std::size_t filter = i % filters;
      weight.values[i] = old[i - filter + classes[filter / run] * run + filter % run];
    }
  }
}

}  // namespace

graph::Graph fit_model(Model model, const std::filesystem::path& path,
                       const ModelRequirements& requirements) {
  const graph::FeatureShape stored = model.graph.input_shape();
  const graph::FeatureShape& wanted = requirements.input;

  Diagnostics diagnostics;
  const std::vector<int> heads = match_classes(model, path.string(), requirements, diagnostics);
  if (stored.channels != wanted.channels) {
    diagnostics.error(
        requirements.channels_at,
        fmt::format("{} is {}, but {} takes images with {}", requirements.channels_field,
                    wanted.channels, path.string(), stored.channels));
  }
  diagnostics.report();
  if (!std::ranges::is_sorted(heads)) {
    log::info("{} has its classes in another order, so they are matched by name.", path.string());
    reorder_filters(model.graph[model.graph.coverage_head()], heads);
    reorder_filters(model.graph[model.graph.box_head()], heads);
  }
  if (stored.size == wanted.size) return std::move(model.graph);

  log::info("{} was saved for {}x{} images, and will run at the spec's {}x{}.", path.string(),
            stored.size.width, stored.size.height, wanted.size.width, wanted.size.height);
  try {
    return graph::with_input_size(model.graph, wanted.size);
  } catch (const InputError& error) {
    throw InputError(requirements.size_at, "{} cannot run at this size: {}", path.string(),
                     error.what());
  }
}

}  // namespace dnv2::model_io
