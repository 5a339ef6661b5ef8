#include "train/resume.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "evaluate/task_cost.h"
#include "graph/quantize.h"
#include "spec/changes.h"
#include "train/initial_model.h"
#include "train/schedule.h"

namespace dnv2::train {
namespace {

// All of a layer that its weights depend on.
std::string describe_layer(const graph::Graph& graph, graph::LayerId id) {
  if (id >= graph.size()) return "no further layer";
  return fmt::format("{} with {} channels", graph[id].name, graph[id].shape.channels);
}

[[noreturn]] void refuse(const Resumed& resumed, const spec::Experiment& experiment,
                         std::string_view what, const std::string& stored,
                         const std::string& wanted) {
  throw InputError(
      "{} was trained with {}: it has {} where {} has {}. Undo the change, or use a new "
      "results folder",
      resumed.name, what, stored, experiment.source.file, wanted);
}

void report_setup_changes(const checkpoint::Setup& before, const checkpoint::Setup& now) {
  const auto note = [](std::string_view what, const auto& old_value, const auto& new_value) {
    if (old_value != new_value) {
      log::warning("{} was {}, and is now {}", what, old_value, new_value);
    }
  };
  note("The number of ranks", before.ranks, now.ranks);
  note("The device", before.device, now.device);
  const auto on_or_off = [](bool is_on) -> std::string_view { return is_on ? "on" : "off"; };
  note("--use_amp", on_or_off(before.use_amp), on_or_off(now.use_amp));
}

using Changes = std::vector<std::string>;

Changes report_spec_changes(const checkpoint::Setup& before, const spec::Experiment& experiment) {
  Changes changes = spec::list_changes(before.spec_text, experiment.source.text);
  if (!changes.empty()) {
    log::warning("The spec has changed since that checkpoint:\n  {}", fmt::join(changes, "\n  "));
  }
  return changes;
}

bool touches(const Changes& changes, std::initializer_list<std::string_view> fields) {
  return std::ranges::any_of(changes, [&](const std::string& change) {
    return std::ranges::any_of(
        fields, [&](std::string_view field) { return change.find(field) != change.npos; });
  });
}

void forget_best_scores(checkpoint::Progress& progress) {
  log::warning("Validation has changed, so its earlier scores no longer count as the best");
  progress.best_map.reset();
  progress.early_stopping.best_cost.reset();
}

}  // namespace

checkpoint::Checkpoint fresh_start(const spec::Experiment& experiment,
                                   const checkpoint::Setup& setup) {
  return {setup,
          {.epoch = empty_totals(experiment),
           .objective_weights = evaluate::initial_objective_weights(experiment)},
          {initial_model(experiment), graph::Graph(""), graph::Graph("")}};
}

void fit_network(Resumed& resumed, const spec::Experiment& experiment) {
  const std::vector<std::string>& classes = resumed.checkpoint.setup.class_names;
  if (classes != spec::class_names(experiment)) {
    refuse(resumed, experiment, "other classes", fmt::format("{}", classes),
           fmt::format("{}", spec::class_names(experiment)));
  }

  graph::Graph& stored = resumed.checkpoint.learning.weights;
  graph::Graph wanted = resumed_network(experiment, stored);
  if (is_quantized(stored) != is_quantized(wanted)) {
    const auto setting = [](bool is_on) { return fmt::format("enable_qat: {}", is_on); };
    refuse(resumed, experiment, "another network", setting(is_quantized(stored)),
           setting(is_quantized(wanted)));
  }
  for (graph::LayerId id = 0; id < std::max(stored.size(), wanted.size()); ++id) {
    if (describe_layer(stored, id) != describe_layer(wanted, id)) {
      refuse(resumed, experiment, "another network", describe_layer(stored, id),
             describe_layer(wanted, id));
    }
    const auto same_shape = [](const graph::Weight& a, const graph::Weight& b) {
      return a.shape == b.shape;
    };
    if (!std::ranges::equal(stored[id].weights, wanted[id].weights, same_shape)) {
      refuse(resumed, experiment, "another network", stored[id].name, "one with other weights");
    }
    wanted[id].weights = std::move(stored[id].weights);
  }
  stored = std::move(wanted);
}

void report_finished(const Resumed& resumed, const spec::Experiment& experiment) {
  const checkpoint::Progress& progress = resumed.checkpoint.progress;
  if (!progress.is_final) {
    throw InputError(
        "{}: num_epochs is {}, but {} is already past epoch {} of a longer run; raise it, "
        "or use a new results folder",
        experiment.source.locate("training_config.num_epochs").text(),
        experiment.training.num_epochs, resumed.name, progress.epochs);
  }
  log::info(
      "This run is finished: {} holds {} epochs. {}", resumed.name, progress.epochs,
      progress.early_stopping.stopped ? "It stopped early" : "Raise num_epochs to continue it");
  report_spec_changes(resumed.checkpoint.setup, experiment);
  log::info(
      "Nothing is trained, and the data is not read. To train afresh, use a new results folder");
}

checkpoint::Checkpoint adapt_checkpoint(Resumed resumed, const spec::Experiment& experiment,
                                        const checkpoint::Setup& setup) {
  checkpoint::Checkpoint& stored = resumed.checkpoint;
  checkpoint::Progress& progress = stored.progress;
  log::info("Resuming from {}: step {}, in epoch {} of {}, after {} of its samples", resumed.name,
            progress.steps, progress.epochs + 1, experiment.training.num_epochs,
            progress.epoch.samples);
  report_setup_changes(stored.setup, setup);
  const Changes changes = report_spec_changes(stored.setup, experiment);
  if (touches(changes, {"num_epochs", "learning_rate", "recipe"})) {
    log::info("{}", describe_learning_rate(experiment.training, progress));
  }
  if (stored.setup.validation_digest != setup.validation_digest ||
      touches(changes, {"preprocessing", "postprocessing_config", "evaluation_box_config",
                        "ground_truth_overlap", "average_precision_mode", "loss_mask_label_filter",
                        "source_weight", "recipe"})) {
    forget_best_scores(progress);
  }

  if (stored.setup.data_digest != setup.data_digest) {
    log::warning("The training data has changed, so epoch {} starts again", progress.epochs + 1);
    progress.epoch = empty_totals(experiment);
  }
  if (!experiment.auto_weighting.enabled) {
    progress.objective_weights = evaluate::initial_objective_weights(experiment);
  }
  if (stored.setup.initial_scale_exponent != setup.initial_scale_exponent) {
    stored.learning.optimizer.scale_exponent = setup.initial_scale_exponent;
  }
  progress.is_final = false;
  stored.setup = setup;
  return std::move(stored);
}

}  // namespace dnv2::train
