#include "evaluation/detection_files.h"

#include <map>
#include <string>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "data/labels/kitti_labels.h"

namespace dnv2::evaluation {
namespace {

namespace fs = std::filesystem;

std::map<std::string, int, std::less<>> classes_by_name(const spec::Experiment& experiment) {
  auto classes = experiment.dataset.class_mapping;
  for (int c = 0; c < std::ssize(experiment.classes); ++c) {
    classes[ascii_lower(experiment.classes[c].name)] = c;
    classes.emplace(spec::name_in_records(experiment.classes[c].name), c);
  }
  return classes;
}

std::vector<fs::path> detection_paths(std::span<const data::Frame> frames, const fs::path& folder) {
  std::vector<fs::path> paths;
  std::map<fs::path, std::string_view> image_of;
  for (const data::Frame& frame : frames) {
    paths.push_back(folder / fs::path(frame.image_path).filename().replace_extension(".txt"));
    const std::string_view owner = image_of.emplace(paths.back(), frame.image_path).first->second;
    if (owner != frame.image_path) {
      throw InputError("{} would hold the detections of both {} and {}; rename one of the images",
                       paths.back().string(), owner, frame.image_path);
    }
  }
  return paths;
}

}  // namespace

std::vector<std::vector<detect::Detection>> read_detection_files(
    const spec::Experiment& experiment, std::span<const data::Frame> frames,
    const fs::path& folder) {
  if (!fs::is_directory(folder)) throw InputError("--detections: {} is no folder", folder.string());
  const auto classes = classes_by_name(experiment);
  const std::vector<fs::path> paths = detection_paths(frames, folder);

  if (!paths.empty() && !fs::exists(paths[0]) &&
      fs::exists(folder / "labels" / paths[0].filename())) {
    throw InputError("--detections: the files are one folder down; give {}",
                     (folder / "labels").string());
  }

  data::LabelDiagnostics diagnostics;
  std::map<std::string, int> unknown_names;
  std::vector<std::vector<detect::Detection>> detections(frames.size());
  const auto read_frame = [&](std::size_t i) {
    for (const data::ScoredObject& object : data::read_kitti_detections(paths[i], diagnostics)) {
      auto known = classes.find(ascii_lower(object.name));
      if (known == classes.end()) known = classes.find(spec::name_in_records(object.name));
      if (known == classes.end()) {
        ++unknown_names[object.name];
        continue;
      }
      detections[i].push_back({known->second, object.box, object.score});
    }
  };
  for (std::size_t i = 0; i < frames.size(); ++i) {
    if (fs::exists(paths[i])) {
      diagnostics.attempt({paths[i]}, [&] { read_frame(i); });
    } else {
      diagnostics.error({paths[i]}, "missing; a frame without detections needs an empty file");
    }
  }
  diagnostics.report();

  for (const auto& [name, count] : unknown_names) {
    log::warning("Left out {} detections of {:?}, which is neither a class nor mapped to one",
                 count, name);
  }
  return detections;
}

}  // namespace dnv2::evaluation
