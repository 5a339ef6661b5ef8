#include "train/training_data.h"

#include "base/error.h"

namespace dnv2::train {

TrainingData load_training_data(const spec::Experiment& experiment, Mistakes& mistakes) {
  TrainingData data;
  mistakes.attempt([&] { data.training = load_split(experiment, dataset::Split::kTraining); });
  mistakes.attempt([&] {
    if (experiment.dataset.has_validation()) {
      data.validation = load_split(experiment, dataset::Split::kValidation);
    } else if (std::holds_alternative<spec::EarlyStoppingAnnealing>(
                   experiment.training.learning_rate)) {
      throw InputError("{}: early stopping needs validation_fold or validation_data_source",
                       experiment.source.locate("dataset_config").text());
    }
  });
  return data;
}

}  // namespace dnv2::train
