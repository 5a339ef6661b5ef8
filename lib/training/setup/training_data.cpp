#include "training/setup/training_data.h"

#include <algorithm>

#include "base/error.h"

namespace dnv2::training {
namespace {

model_io::TrainingFrames describe_sizes(const std::vector<data::Frame>& frames) {
  std::vector<Size> sizes;
  sizes.reserve(frames.size());
  for (const data::Frame& frame : frames) sizes.push_back(frame.size);
  const auto middle = sizes.begin() + std::ssize(sizes) / 2;
  std::ranges::nth_element(sizes, middle, {},
                           [](Size size) { return std::pair(size.area(), size.width); });
  model_io::TrainingFrames typical{*middle};
  const auto alike = std::ranges::count_if(sizes, [&](Size size) { return typical.is_like(size); });
  typical.vary = alike < 0.9 * sizes.size();
  return typical;
}

// Throws if validation_fold is 1 and that fold is much the larger, which suggests swapped folds:
// dataset_convert puts the validation frames in fold 0.
void refuse_swapped_folds(const spec::Experiment& experiment, const TrainingData& data) {
  if (experiment.dataset.validation_fold != 1 || data.training.empty() ||
      data.validation.size() <= 1.5 * data.training.size()) {
    return;
  }
  throw InputError(
      experiment.source.locate("dataset_config.validation_fold"),
      "validation_fold 1 would train on {} frames and validate on {}. dataset_convert puts "
      "val_split's frames in fold 0, so set validation_fold: 0. If this is meant, name the two "
      "folds in data_sources and validation_data_source",
      data.training.size(), data.validation.size());
}

}  // namespace

model_io::Metadata metadata_of(const spec::Experiment& experiment, const TrainingData& data) {
  return {experiment.training.regularizer, spec::class_names(experiment), experiment.source.text,
          describe_sizes(data.training)};
}

TrainingData load_training_data(const spec::Experiment& experiment, Diagnostics& diagnostics) {
  TrainingData data;
  diagnostics.attempt([&] {
    data.training = load_split(experiment, data::Split::kTraining, data::ImageUse::kTraining);
  });
  diagnostics.attempt([&] {
    if (experiment.dataset.has_validation()) {
      data.validation = load_split(experiment, data::Split::kValidation);
    } else if (std::holds_alternative<spec::EarlyStoppingAnnealing>(
                   experiment.training.learning_rate)) {
      throw InputError(experiment.source.locate("dataset_config"),
                       "early stopping needs validation_fold or validation_data_source");
    }
  });
  diagnostics.attempt([&] { refuse_swapped_folds(experiment, data); });
  return data;
}

}  // namespace dnv2::training
