// The inference command.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "base/json_output.h"
#include "base/stopwatch.h"
#include "commands/inference/label_formats.h"
#include "compute/device/backend.h"
#include "detect/detector/model_loading.h"
#include "image/image_files.h"
#include "image/video.h"

namespace dnv2::inference {

struct Request {
  std::filesystem::path spec;   // if empty, the settings come from the model's training spec
  std::filesystem::path model;  // if empty, inference runs the model that the spec names
  spec::Overrides overrides;
  std::vector<std::filesystem::path> inputs;  // see image::find_media()
  std::filesystem::path results_folder;
  std::optional<float> confidence;    // replaces every class's threshold
  std::optional<LabelFormat> format;  // if set, the results are a dataset of pre-labels
  bool tiles = false;
};

// Everything that inference reads and checks before it opens a device.
struct Plan : detect::InferenceModel {
  std::filesystem::path results_folder;
  std::optional<LabelFormat> format;
  std::filesystem::path root;  // the folder that holds all the inputs
  std::vector<image::ImageFile> images;
  std::vector<image::VideoFile> videos;

  // Returns an input's path from the root, which its outputs are named after.
  std::filesystem::path name_of(const std::filesystem::path& input) const;
};

struct Result {
  std::vector<Objects> by_image;      // in the order of Plan::images
  std::vector<std::int64_t> frames;   // by video
  std::vector<std::int64_t> objects;  // the number of detections, by class
  Seconds time{};

  void count(const Objects& found) {
    for (const detect::Detection& object : found) ++objects[object.class_index];
  }
};

// Reads and checks the spec, model and inputs. Throws InputError for a mistake; writes nothing.
Plan plan_inference(const Request& request);

// Runs the model in fp32 and writes the outputs. Meanwhile, worker threads read the next batch and
// write the previous one. A stop signal throws Interrupted between batches. A damaged video throws
// InputError, after its earlier frames and all other inputs are done.
Result run_inference(const Plan& plan, device::Backend& backend, int threads);

void print_result(const Plan& plan, const Result& result);
Json as_json(const Plan& plan, const Result& result);

}  // namespace dnv2::inference
