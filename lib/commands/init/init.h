// init: from a labelled folder to records, and specs that train as they are.
#pragma once

#include <filesystem>
#include <optional>

#include "spec/convert.h"
#include "spec/experiment.h"

namespace dnv2::init {

struct Request {
  std::filesystem::path data;
  std::filesystem::path output;
  spec::Recipe recipe = spec::Recipe::kModern;
  std::string format;  // empty for the one that labels most images
  bool replaces_specs = false;
};

// Writes convert.txt, train.txt, inference.txt and records/ in the output folder, and logs what it
// chose and the command that trains. Mistakes in the data, or specs there that differ from the new
// ones, are an InputError, thrown before any file is touched.
void initialise(const Request& request);

}  // namespace dnv2::init
