// The calibration_tensorfile command: a dataset's frames as network input, for calibrating later.
#pragma once

#include <filesystem>
#include <optional>

#include "compute/device/backend.h"
#include "spec/load.h"

namespace dnv2::tensorfile {

struct TensorfileRequest {
  std::filesystem::path spec;
  spec::Overrides overrides;
  std::filesystem::path output;
  std::optional<int> batches;  // all whole ones, if absent
  bool uses_validation_set = false;
};

void make_tensorfile(const TensorfileRequest& request, device::Backend& backend);

}  // namespace dnv2::tensorfile
