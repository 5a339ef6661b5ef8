#include "training/setup/schedule.h"

#include <gmock/gmock.h>

#include "data/loader/sample_order.h"
#include "detect/targets/task_cost.h"
#include "support/test_files.h"

namespace dnv2::training {
namespace {

using nlohmann::json;

json schedule_vectors(const char* part) {
  return test::read_json(test::data_path("vectors/schedule.json"))[part];
}

TEST(Schedule, LearningRateMatchesTao) {
  for (const json& example : schedule_vectors("soft_start_annealing")) {
    const spec::SoftStartAnnealing schedule{example["min_learning_rate"],
                                            example["max_learning_rate"], example["soft_start"],
                                            example["annealing"]};
    const double tolerance = schedule.annealing > 0.99 ? 5e-4 : 2e-5;
    for (std::size_t i = 0; i < example["step"].size(); ++i) {
      const double progress = example["step"][i].get<double>() / example["total_steps"].get<int>();
      const double want = example["learning_rate"][i];
      EXPECT_NEAR(learning_rate({.learning_rate = schedule}, {}, progress), want, tolerance * want)
          << progress;
    }
  }
}

TEST(Schedule, CosineRisesStraightAndFallsToZero) {
  const spec::Training training{.num_epochs = 100, .learning_rate = spec::WarmUpCosine{2, 0.04F}};
  for (const auto& [epochs, rate] :
       {std::pair{0, 0.02}, {2, 1.01}, {4, 2}, {36, 1.5}, {52, 1}, {100, 0}}) {
    EXPECT_NEAR(learning_rate(training, {}, epochs), rate, 1e-6) << epochs;
  }
}

TEST(Schedule, CosineCanHoldItsPeakFirst) {
  const spec::Training training{.num_epochs = 100,
                                .learning_rate = spec::WarmUpCosine{2, 0.04F, 0.5F}};
  for (const auto& [epochs, rate] : {std::pair{4, 2.0}, {52, 2}, {76, 1}, {100, 0}}) {
    EXPECT_NEAR(learning_rate(training, {}, epochs), rate, 1e-6) << epochs;
  }
}

TEST(Schedule, EarlyStoppingMatchesTao) {
  for (const json& example : schedule_vectors("early_stopping_annealing")) {
    SCOPED_TRACE(example["name"]);
    spec::Experiment experiment;
    experiment.training.num_epochs = example["num_epochs"];
    experiment.training.learning_rate = spec::EarlyStoppingAnnealing{
        example["min_learning_rate"], example["max_learning_rate"], example["soft_start_epochs"],
        example["annealing_epochs"], example["patience_steps"]};
    experiment.evaluation = {example["validation_period_during_training"],
                             example["first_validation_epoch"]};
    const int epoch_length = example["steps_per_epoch"];

    checkpoint::Progress progress;
    checkpoint::EarlyStopping& state = progress.early_stopping;
    while (!is_finished(experiment, progress)) {
      for (int step = 0; step < epoch_length; ++step, ++progress.steps) {
        const double want = example["learning_rate_by_step"].at(progress.steps);
        const double epochs_done = static_cast<double>(progress.steps) / epoch_length;
        EXPECT_NEAR(learning_rate(experiment.training, state, epochs_done), want, 2e-5 * want);
      }
      const double cost = example["validation_cost_by_epoch"][progress.epochs++];
      if (!validates_after(experiment, progress.epochs)) continue;
      follow_early_stopping(experiment.training, progress.epochs, cost, state);
    }
    EXPECT_EQ(progress.steps, std::ssize(example["learning_rate_by_step"]));
    EXPECT_EQ(state.annealing_since ? json(*state.annealing_since) : json(),
              example["annealing_began_after_epoch"]);
    EXPECT_EQ(state.stopped ? json(progress.epochs) : json(), example["stopped_after_epoch"]);
  }
}

TEST(Schedule, EpochLengthMatchesTao) {
  for (const json& example : schedule_vectors("steps_per_epoch")) {
    EXPECT_EQ(loader::steps_per_epoch(example["samples"], example["batch_size_per_gpu"],
                                      example["ranks"]),
              example["steps_per_epoch"]);
  }
}

TEST(Schedule, ValidationEpochsMatchTao) {
  for (const json& example : schedule_vectors("validation_epochs")) {
    spec::Experiment experiment;
    experiment.training.num_epochs = example["num_epochs"];
    experiment.evaluation = {example["validation_period_during_training"],
                             example["first_validation_epoch"]};
    std::vector<int> validated;
    for (int epoch = 1; epoch <= experiment.training.num_epochs; ++epoch) {
      if (validates_after(experiment, epoch)) validated.push_back(epoch);
    }
    EXPECT_EQ(validated, example["validated_after_epochs"].get<std::vector<int>>());
  }
}

spec::Experiment experiment_with_cost(const json& config) {
  spec::Experiment experiment;
  experiment.auto_weighting = {config.value("enable_autoweighting", false),
                               config.value("min_objective_weight", 0.0F),
                               config.value("max_objective_weight", 1.0F)};
  for (const json& target : config["target_classes"]) {
    spec::ClassCost cost{target["class_weight"], target["coverage_foreground_weight"]};
    for (const json& objective : target["objectives"]) {
      const auto member = objective["name"] == "cov" ? &PerObjective::cov : &PerObjective::bbox;
      cost.initial_weight.*member = objective["initial_weight"];
      cost.weight_target.*member = objective["weight_target"];
    }
    experiment.classes.push_back({.name = target["name"], .cost = cost});
  }
  return experiment;
}

std::vector<PerObjective> in_class_order(const spec::Experiment& experiment, const json& by_name) {
  std::vector<PerObjective> values;
  values.reserve(experiment.classes.size());
  for (const spec::TargetClass& target : experiment.classes) {
    values.push_back({by_name[target.name]["cov"], by_name[target.name]["bbox"]});
  }
  return values;
}

MATCHER(is_close_objective, "") {
  const auto& [got, want] = arg;
  return std::abs(got.cov - want.cov) <= 1e-5 * want.cov &&
         std::abs(got.bbox - want.bbox) <= 1e-5 * want.bbox;
}

TEST(AutoWeighting, MatchesTao) {
  const json vectors = test::read_json(test::data_path("vectors/loss.json"));
  for (const json& example : vectors["cases"]) {
    // TAO's defect: unset bounds clamp every weight to 0.
    if (example["name"] == "bounds_left_unset") continue;
    SCOPED_TRACE(example["name"]);
    const spec::Experiment experiment = experiment_with_cost(example["cost_function_config"]);
    auto weights = detect::initial_objective_weights(experiment);
    EXPECT_THAT(weights, testing::Pointwise(
                             is_close_objective(),
                             in_class_order(experiment, example["initial_objective_weights"])));

    const std::size_t epoch_length = example["steps_per_epoch"];
    for (std::size_t end = epoch_length; end <= example["steps"].size(); end += epoch_length) {
      const json& last = example["steps"][end - 1];
      weights = reweigh_objectives(experiment, weights,
                                   in_class_order(experiment, last["cost_sums_after"]));
      EXPECT_THAT(weights,
                  testing::Pointwise(is_close_objective(),
                                     in_class_order(experiment, last["objective_weights_after"])));
    }
  }
}

TEST(ValidationCost, MatchesTaosTaskCost) {
  const json example = test::read_json(test::data_path("vectors/loss.json"))["cases"][0];
  const spec::Experiment experiment = experiment_with_cost(example["cost_function_config"]);
  const auto weights =
      detect::class_weights(experiment, detect::initial_objective_weights(experiment));
  const json& inputs = example["steps"][0]["inputs"];
  const int images = example["shape"]["N"];
  const int classes = example["shape"]["C"];
  const Size grid{example["shape"]["W"], example["shape"]["H"]};
  const auto image_of = [&](const char* name, int image) {
    const auto length = static_cast<std::ptrdiff_t>(inputs[name].size()) / images;
    const auto first = inputs[name].begin() + image * length;
    return std::vector<float>(first, first + length);
  };

  double sum = 0;
  for (int image = 0; image < images; ++image) {
    const device::Predictions wanted{classes, grid, image_of("cov_target", image),
                                     image_of("bbox_target", image)};
    const std::vector<float> norm = image_of("cov_norm", image);
    std::vector<device::CellTarget> targets(norm.size());
    for (int i = 0; i < std::ssize(targets); ++i) {
      targets[i] = {wanted.coverage[i], norm[i], wanted.box_at(i / grid.area(), i % grid.area())};
    }
    sum += detect::task_cost(
        LossSettings{}, {classes, grid, image_of("cov_pred", image), image_of("bbox_pred", image)},
        targets, weights);
  }
  const double want = example["steps"][0]["task_cost"];
  EXPECT_NEAR(sum / images, want, 1e-5 * want);
}

}  // namespace
}  // namespace dnv2::training
