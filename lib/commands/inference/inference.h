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
  std::filesystem::path spec;   // if empty, the settings come from the model's training spec
  std::filesystem::path model;  // if empty, inference runs the model that the spec names
  spec::Overrides overrides;
  std::filesystem::path images;  // the input: one image or a folder of them
  std::filesystem::path results_folder;
};

// Everything that inference reads and checks before it opens a device.
struct Plan : detect::InferenceModel {
  std::vector<image::ImageFile> images;
  std::filesystem::path results_folder;
};

struct Result {
  std::vector<std::int64_t> objects;  // number of detections, indexed by class
  Seconds time{};
};

// Reads and checks the spec, model and image list. Throws InputError for a mistake; writes nothing.
Plan plan_inference(const Request& request);

// Runs the model in fp32 and writes each image's outputs. Meanwhile, worker threads read the next
// batch and write the previous one. A stop signal throws Interrupted between batches.
Result run_inference(const Plan& plan, device::Backend& backend, int threads);

void print_result(const Plan& plan, const Result& result);

}  // namespace dnv2::inference
