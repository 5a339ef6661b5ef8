// The init command: turns a labelled folder into records and ready-to-use specs.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "base/json_output.h"
#include "commands/init/choices.h"
#include "data/layout/evidence.h"
#include "spec/experiment.h"

namespace dnv2::init {

struct Request {
  std::filesystem::path data;
  std::filesystem::path output;
  Wishes wishes;
  std::filesystem::path earlier_model;  // the detector to fine-tune, if any
  std::string format;                   // if empty, the format that labels the most images
  layout::Allowed allowed;              // paths from the working directory, or else from `data`
  bool replaces_specs = false;
};

struct Result {
  std::filesystem::path output;
  spec::Folder folder;
  std::filesystem::path run = "run";  // the results folder that the specs expect, within `output`
  std::size_t training_images = 0;
  std::size_t validation_images = 0;
  Choices choices;
  // The paths of the images and label files that are not used, by the reason.
  std::map<std::string, std::vector<std::string>> left_out;
  // Pairs of a training image and a validation image that show the same scene.
  std::vector<std::pair<std::string, std::string>> leaks;
};

// Writes convert.txt, train.txt, inference.txt, records/ and, if any file is left out,
// left_out.txt. Throws InputError, before touching any file, for mistakes in the data, for a folder
// that can be read in several ways, or for existing specs that differ from the new ones.
Result initialise(const Request& request);

// Prints the reading, the chosen settings and the training command.
void print_result(const Result& result);
Json as_json(const Result& result);

}  // namespace dnv2::init
