// The check command: looks for mistakes in a spec and its files, without training, converting or
// detecting. It writes only pictures, and only if asked to.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "base/diagnostics.h"
#include "compute/device/backend.h"
#include "spec/convert.h"
#include "spec/experiment.h"
#include "spec/inference.h"

namespace dnv2::check {

struct Options {
  std::function<std::unique_ptr<device::Backend>()> open_backend;
  int threads = 1;
  // For an experiment.
  bool use_amp = false;
  std::filesystem::path pictures_folder;  // empty for none
  int picture_count = 16;
  // For inference.
  std::filesystem::path images;  // one, a folder, or empty for none
};

// The counts by class of one part of a dataset.
struct Table {
  std::string title;
  std::size_t images = 0;
  std::size_t backgrounds = 0;  // images without a box
  std::vector<std::string> headings;
  std::vector<std::pair<std::string, std::vector<std::size_t>>>
      classes;  // a count for each heading
};

struct Result {
  std::vector<Table> tables;
  Diagnostics mistakes;  // all that would stop the spec's own command
};

Result check(const spec::Experiment& experiment, const Options& options);
Result check(const spec::Convert& conversion, const Options& options);
Result check(const spec::Inference& inference, const Options& options);

// Prints the tables, then throws one InputError with the mistakes, if there are any.
void print_result(Result result);

}  // namespace dnv2::check
