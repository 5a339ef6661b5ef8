// The command-line settings of a training run.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/stopwatch.h"

namespace dnv2::training {

struct Options {
  std::filesystem::path results_folder;
  std::string model_name = "model";
  bool use_amp = false;
  bool deterministic = false;
  Seconds checkpoint_every{600};  // the interval between saves; 0 saves only between epochs
  int loader_threads = 1;
  std::optional<double> cache_gigabytes;
};

}  // namespace dnv2::training
