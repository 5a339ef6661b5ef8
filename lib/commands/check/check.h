// The check command: looks for mistakes in a spec and its files, without training, converting or
// detecting. It writes only pictures, and only if asked to.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <span>

#include "base/diagnostics.h"
#include "compute/device/backend.h"
#include "spec/convert.h"
#include "spec/experiment.h"
#include "spec/inference.h"

namespace dnv2::check {

struct Options {
  std::function<std::unique_ptr<device::Backend>()> open_backend;
  int threads = 1;
  // Used only with a training spec.
  bool use_amp = false;
  std::filesystem::path pictures_folder;  // if empty, no pictures are drawn
  int picture_count = 16;
  // Used only with an inference spec.
  std::filesystem::path images;  // the image or image folder to check; empty if none was given
};

// Per-class counts for one split or fold of a dataset.
struct Table {
  std::string title;
  std::size_t images = 0;
  std::size_t backgrounds = 0;  // images without a box
  std::vector<std::string> headings;
  // Each class's name, with a count for each heading.
  std::vector<std::pair<std::string, std::vector<std::size_t>>> classes;
};

// Adds the column "ignored", with a count for each class of the table, unless all are 0.
void add_ignored_column(Table& table, std::span<const std::size_t> counts);

struct Result {
  std::vector<Table> tables;
  Diagnostics mistakes;  // errors that would stop the command that the spec is for
};

Result check(const spec::Experiment& experiment, const Options& options);
Result check(const spec::Convert& conversion, const Options& options);
Result check(const spec::Inference& inference, const Options& options);

// Prints the tables, then throws one InputError with the mistakes, if there are any.
void print_result(Result result);

}  // namespace dnv2::check
