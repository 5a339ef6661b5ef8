// The calibration_tensorfile command: saves frames as network input, for INT8 calibration.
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
  std::optional<int> batches;  // the batch count; if absent, as many as the frames fill
  bool uses_validation_set = false;
};

void make_tensorfile(const TensorfileRequest& request, device::Backend& backend);

}  // namespace dnv2::tensorfile
