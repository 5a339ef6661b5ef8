// The init command: turns a labelled folder into records and ready-to-use specs.
#pragma once

#include <filesystem>
#include <string>

#include "spec/experiment.h"

namespace dnv2::init {

struct Request {
  std::filesystem::path data;
  std::filesystem::path output;
  spec::Recipe recipe = spec::Recipe::kModern;
  std::string format;  // if empty, the format that labels the most images
  bool replaces_specs = false;
};

// Writes convert.txt, train.txt, inference.txt and records/ in the output folder, and logs its
// choices and the training command. Throws InputError, before touching any file, for mistakes in
// the data or for existing specs that differ from the new ones.
void initialise(const Request& request);

}  // namespace dnv2::init
