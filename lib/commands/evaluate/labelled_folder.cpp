#include <algorithm>
#include <set>

#include "base/log.h"
#include "base/paths.h"
#include "commands/evaluate/evaluate.h"
#include "data/labels/folder.h"
#include "data/layout/layout.h"
#include "data/records/stable_split.h"

namespace dnv2::evaluate {
namespace {

namespace fs = std::filesystem;

// Returns the images that a dataset trains on, without their extensions.
std::set<fs::path> trained_images(const spec::Dataset& dataset) {
  std::set<fs::path> images;
  for (const spec::DataSource& source : dataset.sources) {
    const fs::path root =
        fs::weakly_canonical(fs::current_path() / resolve_path(source.image_directory_path));
    for (const auto& [id, fold] : data::conversion_behind(source).folds) {
      if (fold != dataset.validation_fold) images.insert(root / id);
    }
  }
  return images;
}

void leave_out_trained(std::vector<data::AnnotatedFrame>& frames, const fs::path& root,
                       const spec::Dataset& training) {
  const std::set<fs::path> trained = trained_images(training);
  const auto has_trained = [&](const data::AnnotatedFrame& frame) {
    return trained.contains(root / frame.id);
  };
  if (std::ranges::all_of(frames, has_trained)) {
    log::warning("The model has trained on all these images, so its AP on new ones will be lower");
  } else if (const std::size_t count = std::erase_if(frames, has_trained)) {
    log::info("Left out the {} images that the model has trained on", count);
  }
}

// The model's own order would be a guess, and a wrong one would pass for a poor model.
void require_class_names(const spec::Folder& folder, const spec::Dataset& training) {
  const auto is_named = [](const spec::FolderPart& part) { return !part.class_names_file.empty(); };
  if (!data::label_format(folder.format).numbers_classes || !folder.class_names_file.empty() ||
      std::ranges::any_of(folder.train, is_named) || training.class_mapping.contains("class_0"))
    return;
  throw InputError(
      Location{folder.root_directory_path},
      "its labels number their classes, and nothing names them; add a classes.txt with "
      "one name a line");
}

}  // namespace

std::vector<data::Frame> frames_in_folder(const spec::Experiment& experiment,
                                          const fs::path& data) {
  const fs::path root = layout::find_data(data);
  spec::Folder folder = layout::choose_layout(layout::take_inventory(root, {}, ""), "");
  require_class_names(folder, experiment.dataset);
  const bool has_split = std::exchange(folder.val_split, 0) == 0;
  if (folder.validation_lists.empty() && has_split) {
    folder.train.clear();
    folder.train_lists.clear();
  }
  data::LabelDiagnostics diagnostics;
  data::Annotations annotations = data::read_folder(folder, {.file = root}, diagnostics);
  diagnostics.report();

  auto& frames = annotations.folds[has_split ? data::kValidationFold : data::kTrainingFold].frames;
  if (frames.empty()) throw InputError("--data: {} has no labelled image to score", root.string());
  leave_out_trained(frames, root, experiment.dataset);
  log::info("Scoring {} {}images of {}, with {} labels", frames.size(),
            has_split ? "validation " : "", root.string(), folder.format);
  return data::frames_to_score(experiment, frames, root);
}

}  // namespace dnv2::evaluate
