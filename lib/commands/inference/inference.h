// The inference command.
#pragma once

#include <filesystem>
#include <vector>

#include "base/stopwatch.h"
#include "compute/device/backend.h"
#include "detect/detector/model_loading.h"
#include "image/image_files.h"

namespace dnv2::inference {

struct Request {
  std::filesystem::path spec;   // if empty, it follows from what the model records of its training
  std::filesystem::path model;  // if empty, the spec names it
  spec::Overrides overrides;
  std::filesystem::path images;  // one, or a folder
  std::filesystem::path results_folder;
};

// All that inference reads and checks before it needs a device.
struct Plan : detect::InferenceModel {
  std::vector<image::ImageFile> images;
  std::filesystem::path results_folder;
};

struct Result {
  std::vector<std::int64_t> objects;  // by class
  Seconds time{};
};

// Throws InputError for a mistake in the spec, the model or the images, and writes nothing.
Plan plan_inference(const Request& request);

// Runs the model in fp32, and writes each image's outputs. `threads` read the next batch and write
// the last one meanwhile. A signal stops it between batches, with Interrupted.
Result run_inference(const Plan& plan, device::Backend& backend, int threads);

void print_result(const Plan& plan, const Result& result);

}  // namespace dnv2::inference
