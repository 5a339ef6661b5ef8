#include "training/loop/resume.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "detect/targets/task_cost.h"
#include "model/graph/quantize.h"
#include "spec/changes.h"
#include "training/loop/fingerprints.h"
#include "training/setup/initial_model.h"
#include "training/setup/schedule.h"

namespace dnv2::training {
namespace {

// Describes a layer by name and channel count, for comparing two networks and reporting a mismatch.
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

bool is_known_to_differ(std::uint64_t before, std::uint64_t now) {
  return before != 0 && now != 0 && before != now;
}

void forget_incomparable_scores(const checkpoint::Setup& before, const checkpoint::Setup& now,
                                const spec::Changes& changes, checkpoint::Progress& progress) {
  const bool has_other_frames = before.validation_digest != now.validation_digest;
  if (has_other_frames || changes.alters_map || before.scores_exactly != now.scores_exactly) {
    log::warning("Validation has changed, so its earlier scores no longer count as the best");
    progress.best_map.reset();
  }
  if (progress.early_stopping.best_cost && (has_other_frames || changes.alters_cost)) {
    log::info("The validation cost has changed, so early stopping counts from the next one");
    progress.early_stopping.best_cost.reset();
  }
}

std::vector<std::string> changed_inputs(const checkpoint::Checkpoint& stored,
                                        const checkpoint::Setup& now) {
  const checkpoint::Setup& before = stored.setup;
  const spec::Changes in_spec =
      spec::compare_specs(before.spec_text, now.spec_text, stored.progress.early_stopping.stopped);
  std::vector<std::string> changes = in_spec.model_lines;
  if (before.data_digest != now.data_digest) changes.emplace_back("the training frames or labels");
  if (before.validation_digest != now.validation_digest) {
    changes.emplace_back("the validation frames or labels");
  }
  if (changes.empty() && is_known_to_differ(before.files_digest, now.files_digest)) {
    changes.emplace_back("an image, or a region that a loss mask selects");
  }
  if (is_known_to_differ(before.pretrained_digest, now.pretrained_digest)) {
    changes.emplace_back("the content of pretrained_model_file");
  } else if (in_spec.names_other_pretrained_file &&
             (before.pretrained_digest == 0 || now.pretrained_digest == 0)) {
    changes.emplace_back("pretrained_model_file");
  }
  return changes;
}

}  // namespace

checkpoint::Checkpoint fresh_start(const spec::Experiment& experiment) {
  return {{},
          {.epoch = empty_totals(experiment),
           .objective_weights = detect::initial_objective_weights(experiment)},
          {initial_model(experiment), graph::Graph(""), graph::Graph("")}};
}

void fit_network(Resumed& resumed, const spec::Experiment& experiment) {
  const std::vector<std::string>& classes = resumed.checkpoint.setup.class_names;
  if (classes != spec::class_names(experiment)) {
    refuse(resumed, experiment, "other classes", fmt::format("{}", classes),
           fmt::format("{}", spec::class_names(experiment)));
  }

  // Muon and Adam give the stored moments different meanings, and only Muon's runs have averages.
  const bool had_muon = resumed.checkpoint.learning.averages.has_value();
  if (had_muon != (experiment.training.update.muon_momentum > 0)) {
    const auto optimizer = [](bool is_muon) {
      return is_muon ? "Muon (recipe_version 2)" : "Adam alone";
    };
    refuse(resumed, experiment, "another optimiser", optimizer(had_muon), optimizer(!had_muon));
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

void confirm_result(const Resumed& resumed, const spec::Experiment& experiment,
                    const checkpoint::Setup& inputs) {
  const checkpoint::Progress& progress = resumed.checkpoint.progress;
  if (!progress.is_final) {
    throw InputError(experiment.source.locate("training_config.num_epochs"),
                     "num_epochs is {}, but {} is already past epoch {} of a longer run; raise it, "
                     "or use a new results folder",
                     experiment.training.num_epochs, resumed.name, progress.epochs);
  }
  if (const auto changes = changed_inputs(resumed.checkpoint, inputs); !changes.empty()) {
    throw InputError(
        "{} is of a finished run, and these have changed since:\n  {}\nIts model is not the result "
        "of this command, and is left as it is. To train afresh, give -r a new folder{}",
        resumed.name, fmt::join(changes, "\n  "),
        progress.early_stopping.stopped ? "" : "; to go on from it, raise num_epochs");
  }
  log::info(
      "This run is finished: {} holds {} epochs. {}", resumed.name, progress.epochs,
      progress.early_stopping.stopped ? "It stopped early" : "Raise num_epochs to continue it");
  const auto harmless =
      spec::compare_specs(resumed.checkpoint.setup.spec_text, inputs.spec_text).lines;
  if (!harmless.empty()) {
    log::info("These changes to the spec do not bear on its model:\n  {}",
              fmt::join(harmless, "\n  "));
  }
  log::info("Nothing is trained. To train afresh, use a new results folder");
}

void refuse_trained_validation(const Resumed& resumed, const TrainingData& data) {
  const auto moved = std::ranges::count_if(keys_of(data.validation), [&](std::uint64_t key) {
    return resumed.checkpoint.setup.trained_frames.contains(key);
  });
  if (moved == 0) return;
  throw InputError(
      "{} has trained on {} of the frames that now validate, so its scores would be too high. Put "
      "them back, or give -r a new folder",
      resumed.name, moved);
}

checkpoint::Checkpoint adapt_checkpoint(Resumed resumed, const spec::Experiment& experiment,
                                        const checkpoint::Setup& setup) {
  checkpoint::Checkpoint& stored = resumed.checkpoint;
  checkpoint::Progress& progress = stored.progress;
  const spec::Changes changes = spec::compare_specs(stored.setup.spec_text, setup.spec_text);
  if (!changes.names_other_pretrained_file &&
      is_known_to_differ(stored.setup.pretrained_digest, setup.pretrained_digest)) {
    throw InputError(
        "{} has changed since the run of {} started from it. To start from the new one, give -r a "
        "new folder",
        experiment.model.pretrained_model_file.string(), resumed.name);
  }
  log::info("Resuming from {}: step {}, in epoch {} of {}, after {} of its samples", resumed.name,
            progress.steps, progress.epochs + 1, experiment.training.num_epochs,
            progress.epoch.samples);
  report_setup_changes(stored.setup, setup);
  if (!changes.lines.empty()) {
    log::warning("The spec has changed since that checkpoint:\n  {}",
                 fmt::join(changes.lines, "\n  "));
  }
  if (changes.alters_learning_rate) {
    log::info("{}", describe_learning_rate(experiment.training, progress));
  }
  forget_incomparable_scores(stored.setup, setup, changes, progress);

  if (stored.setup.data_digest != setup.data_digest) {
    log::warning("The training data has changed, so epoch {} starts again", progress.epochs + 1);
    progress.epoch = empty_totals(experiment);
  }
  if (!experiment.auto_weighting.enabled) {
    progress.objective_weights = detect::initial_objective_weights(experiment);
  }
  if (stored.setup.initial_scale_exponent != setup.initial_scale_exponent) {
    stored.learning.optimizer.scale_exponent = setup.initial_scale_exponent;
  }
  progress.is_final = false;
  checkpoint::Setup before = std::exchange(stored.setup, setup);
  if (setup.pretrained_digest == 0) stored.setup.pretrained_digest = before.pretrained_digest;
  stored.setup.trained_frames.merge(before.trained_frames);
  return std::move(stored);
}

}  // namespace dnv2::training
