#include "training/setup/initial_model.h"

#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/error.h"
#include "base/log.h"
#include "detect/detector/model_loading.h"
#include "model/backbones/detector_graph.h"
#include "model/graph/fold.h"
#include "model/graph/quantize.h"
#include "model/pretrained/identity.h"
#include "model/pretrained/modify.h"
#include "model/pretrained/source.h"
#include "model/pretrained/transfer.h"
#include "training/setup/pretrained_backbone.h"

namespace dnv2::training {
namespace {

constexpr std::string_view kPretrainedField = "model_config.pretrained_model_file";

// Runs `action`, and prefixes any InputError with the location of `field` in the spec.
auto blaming_field(const spec::Experiment& experiment, std::string_view field, const auto& action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw InputError(experiment.source.locate(field), "{}", error.what());
  }
}

int class_count(const spec::Experiment& experiment) {
  return static_cast<int>(experiment.classes.size());
}

graph::Graph built_from_spec(const spec::Experiment& experiment) {
  const spec::Preprocessing& images = experiment.augmentation.preprocessing;
  return blaming_field(experiment, "model_config", [&] {
    return backbones::build_detector(experiment.model, {images.channels, images.output_size},
                                     class_count(experiment), experiment.random_seed);
  });
}

// Adapts a loaded graph's input channels and heads, for `allow_loaded_model_modification`.
graph::Graph modified(const graph::Graph& loaded, const spec::Experiment& experiment) {
  const int channels = experiment.augmentation.preprocessing.channels;
  return blaming_field(experiment, kPretrainedField, [&] {
    return backbones::with_both_heads(
        pretrained::adapt_to_spec(loaded, channels, class_count(experiment)),
        class_count(experiment), experiment.random_seed, experiment.model);
  });
}

void modify_and_report(model_io::Model& model, const spec::Experiment& experiment) {
  const graph::Graph loaded = std::exchange(model.graph, modified(model.graph, experiment));
  const std::string where = experiment.source.locate(kPretrainedField).text();
  if (loaded.input_shape().channels != model.graph.input_shape().channels) {
    log::warning("{}: the model's first convolution is converted from {} image channels to {}",
                 where, loaded.input_shape().channels, model.graph.input_shape().channels);
  }
  const std::vector<std::string> classes = spec::class_names(experiment);
  if (pretrained::keep_heads_by_name(loaded, model.metadata.class_names, model.graph, classes)) {
    model.metadata.class_names = classes;
    return;
  }
  for (const graph::LayerId id : {model.graph.coverage_head(), model.graph.box_head()}) {
    const graph::Layer& head = model.graph[id];
    const auto old_head = loaded.find(head.name);
    if (old_head && loaded[*old_head].shape == head.shape) continue;
    log::warning("{}: the model has no {} for {} classes, so a new one starts untrained", where,
                 head.name, class_count(experiment));
    if (head.name == graph::kBoxHead) model.metadata = {};  // it described the replaced box head
  }
}

void require_same_class_count(const graph::Graph& loaded, const spec::Experiment& experiment) {
  if (loaded.class_count() == class_count(experiment)) return;
  throw InputError(
      experiment.source.locate("cost_function_config"),
      "the number of classes is {} here and {} in {}. List the model's classes or, to give it "
      "new heads for these, set {}allow_loaded_model_modification: true",
      class_count(experiment), loaded.class_count(),
      experiment.model.pretrained_model_file.string(),
      experiment.model.load_graph ? "" : "load_graph: true and ");
}

// Freezes layers as the spec asks. freeze_pretrained_layers skips the heads, so that they train.
void freeze_loaded(graph::Graph& graph, const spec::Experiment& experiment) {
  blaming_field(experiment, "model_config", [&] { backbones::freeze(graph, experiment.model); });
  if (!experiment.model.freeze_pretrained_layers) return;
  for (graph::LayerId id = 0; id < graph.size(); ++id) {
    if (!graph[id].weights.empty() && !graph[id].is_head()) graph[id].trainable = false;
  }
}

model_io::Model read_pretrained_model(const spec::Experiment& experiment) {
  const auto heads = experiment.model.allow_loaded_model_modification ? model_io::Heads::kOptional
                                                                      : model_io::Heads::kRequired;
  return blaming_field(experiment, kPretrainedField, [&] {
    return pretrained::read_source_model(experiment.model.pretrained_model_file, heads);
  });
}

graph::Graph loaded_from_file(const spec::Experiment& experiment) {
  const std::filesystem::path& file = experiment.model.pretrained_model_file;
  model_io::Model model = read_pretrained_model(experiment);
  log::info("Loaded the network {} and its weights from {}.", model.graph.name(), file.string());
  if (experiment.model.allow_loaded_model_modification) modify_and_report(model, experiment);
  require_same_class_count(model.graph, experiment);
  graph::Graph graph =
      detect::fit_to_experiment(std::move(model), file, experiment, model_io::NewClasses::kLearnt);
  freeze_loaded(graph, experiment);
  return graph;
}

void require_same_depth(const graph::Graph& built, const model_io::StoredWeights& pruned,
                        const spec::Experiment& experiment) {
  for (const graph::Layer& layer : built.layers()) {
    const bool is_optional = layer.is_head() || layer.name.ends_with("shortcut");
    if (!layer.is<graph::Conv>() || is_optional || pruned.contains(layer.name)) continue;
    throw InputError(
        experiment.source.locate(kPretrainedField),
        "{} is a smaller or pruned model of another network, without {}. Check arch and num_layers "
        "or, to retrain it as it is, set load_graph: true",
        experiment.model.pretrained_model_file.string(), layer.name);
  }
}

graph::Graph with_pretrained_backbone(const spec::Experiment& experiment) {
  graph::Graph graph = built_from_spec(experiment);
  const model_io::StoredWeights stored = blaming_field(experiment, kPretrainedField, [&] {
    return pretrained::read_source_weights(experiment.model.pretrained_model_file);
  });
  if (pretrained::looks_pruned(graph, stored)) {
    require_same_depth(graph, stored, experiment);
    log::info("{} is a pruned model, so its network is loaded too, as with load_graph: true",
              experiment.model.pretrained_model_file.string());
    return loaded_from_file(experiment);
  }
  load_backbone(graph, stored, experiment.model, experiment.source.locate(kPretrainedField));
  return graph;
}

// Reloads the pretrained network, or uses the checkpoint's if the file is gone or is on the hub.
graph::Graph loaded_again(const spec::Experiment& experiment, const graph::Graph& stored) {
  const bool has_file = std::filesystem::exists(experiment.model.pretrained_model_file);
  graph::Graph graph = has_file ? read_pretrained_model(experiment).graph : stored;
  if (experiment.model.allow_loaded_model_modification) graph = modified(graph, experiment);
  graph = graph::with_input_size(graph, experiment.augmentation.preprocessing.output_size);
  freeze_loaded(graph, experiment);
  return graph;
}

graph::Graph built_again(const spec::Experiment& experiment, const graph::Graph& stored) {
  graph::Graph graph = built_from_spec(experiment);
  for (const graph::Layer& old : stored.layers()) {
    const auto id = graph.find(old.name);
    if (!id) continue;
    if (experiment.model.freeze_pretrained_layers && !old.trainable) graph[*id].trainable = false;
    if (auto* norm = std::get_if<graph::BatchNorm>(&graph[*id].kind)) {
      norm->frozen |= pretrained::lacks_statistics(old);
    }
    // A convolution gains a bias when a pretrained batch norm is folded into it.
    if (graph[*id].is<graph::Conv>() && old.find(graph::WeightRole::kBias) != nullptr) {
      add_bias(graph[*id]);
    }
  }
  return graph;
}

// Returns whether the run took its network from a pruned file, without load_graph.
bool began_pruned(const spec::Experiment& experiment, const graph::Graph& stored) {
  return !experiment.model.pretrained_model_file.empty() &&
         pretrained::looks_pruned(built_from_spec(experiment), model_io::weights_of(stored));
}

graph::Graph starting_weights(const spec::Experiment& experiment) {
  if (experiment.model.pretrained_model_file.empty()) return built_from_spec(experiment);
  graph::Graph graph = experiment.model.load_graph ? loaded_from_file(experiment)
                                                   : with_pretrained_backbone(experiment);
  report_frozen(graph);
  return graph;
}

graph::Graph quantized_if_asked(graph::Graph graph, const spec::Experiment& experiment) {
  if (!experiment.training.enable_qat || is_quantized(graph)) return graph;
  return blaming_field(experiment, "training_config.enable_qat",
                       [&] { return for_quantized_training(graph); });
}

}  // namespace

graph::Graph initial_model(const spec::Experiment& experiment) {
  graph::Graph graph = starting_weights(experiment);
  if (is_quantized(graph)) {
    log::info(
        "The model is quantised already, so training is quantisation-aware, with or without "
        "enable_qat.");
  }
  return quantized_if_asked(std::move(graph), experiment);
}

graph::Graph resumed_network(const spec::Experiment& experiment, const graph::Graph& stored) {
  const bool was_loaded = experiment.model.load_graph || began_pruned(experiment, stored);
  return quantized_if_asked(
      was_loaded ? loaded_again(experiment, stored) : built_again(experiment, stored), experiment);
}

}  // namespace dnv2::training
