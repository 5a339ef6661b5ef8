// The check command: plays a spec against its files, without doing the work that it describes.
//
// Each function logs what it learns, and at the end throws one InputError with all that would stop
// the spec's own command. Only pictures are written, and only if asked for.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>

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

void check(const spec::Experiment& experiment, const Options& options);
void check(const spec::Convert& conversion, const Options& options);
void check(const spec::Inference& inference, const Options& options);

}  // namespace dnv2::check
