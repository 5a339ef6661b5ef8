#include "spec/relocation.h"

#include <utility>

#include "spec/path_fields.h"
#include "spec/resolved.h"

namespace dnv2::spec {

Source relocated(Source experiment, const std::filesystem::path& folder) {
  if (experiment.folder.empty()) return experiment;
  const std::filesystem::path from = std::exchange(experiment.folder, real_path(folder));
  tao::Experiment spec;
  google::protobuf::TextFormat::ParseFromString(experiment.text, &spec);
  for (const PathField& field : relative_paths(spec)) field.rebase(from, experiment.folder);
  experiment.text = print_spec(spec);
  return experiment;
}

std::filesystem::path results_folder_of(const std::filesystem::path& model) {
  const std::filesystem::path folder = real_path(model).parent_path();
  return folder.filename() == "weights" ? folder.parent_path() : folder;
}

std::string recorded_for_copy(const std::string& recorded, const std::filesystem::path& from,
                              const std::filesystem::path& to) {
  // A text that this release cannot parse in full is left alone, since printing would lose a part.
  tao::Experiment spec;
  google::protobuf::TextFormat::Parser parser;
  FirstError error;
  parser.RecordErrorsTo(&error);
  if (!parser.ParseFromString(recorded, &spec) || !spec.extensions().paths_relative_to_spec()) {
    return recorded;
  }
  return relocated({.text = recorded, .folder = results_folder_of(from)}, results_folder_of(to))
      .text;
}

}  // namespace dnv2::spec
