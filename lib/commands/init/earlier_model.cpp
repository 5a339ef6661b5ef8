#include "commands/init/earlier_model.h"

#include <utility>

#include "base/log.h"
#include "data/labels/folder.h"
#include "spec/exported.h"

namespace dnv2::init {

EarlierModel read_earlier_model(const std::filesystem::path& file,
                                const std::filesystem::path& output) {
  EarlierModel earlier{
      {model_io::read_model(file), std::filesystem::canonical(file).lexically_relative(output)}};
  const model_io::Model& model = earlier.start.model;
  if (model.metadata.spec_text.empty()) {
    log::warning(
        "{} does not record its classes. If the data has as many, they keep its heads in order, "
        "which train.txt lists; otherwise the heads start anew",
        file.string());
    return earlier;
  }
  const spec::Experiment experiment = spec::load_recorded_experiment(
      {model.metadata.spec_text, model.graph.input_shape().size}, file, {});
  earlier.start.trained = experiment;
  earlier.split = data::conversion_behind(experiment.dataset.sources.front());
  for (auto& [id, fold] : earlier.split.folds) {
    fold = fold == experiment.dataset.validation_fold ? data::kValidationFold : data::kTrainingFold;
  }
  return earlier;
}

}  // namespace dnv2::init
