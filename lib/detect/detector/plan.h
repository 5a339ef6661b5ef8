// All that inference reads and checks before it needs a device.
#pragma once

#include <filesystem>
#include <vector>

#include "detect/detector/fitting.h"
#include "detect/detector/objects.h"
#include "image/image_files.h"
#include "model/graph/graph.h"
#include "model/io/model_file.h"
#include "spec/load.h"

namespace dnv2::detect {

struct Request {
  std::filesystem::path spec;   // if empty, it follows from what the model records of its training
  std::filesystem::path model;  // if empty, the spec names it
  spec::Overrides overrides;
  std::filesystem::path images;  // one, or a folder
  std::filesystem::path results_folder;
};

struct Plan {
  spec::Inference spec;
  graph::Graph graph;  // at the spec's input size
  CellGeometry geometry;
  bool model_records_spec = false;
  Fitting fitting;
  std::vector<image::ImageFile> images;
  std::filesystem::path results_folder;
};

// The part of a plan that needs no images. Throws InputError if the model does not fit the spec.
Plan plan_model(spec::Inference spec, model_io::Model model);

// Throws InputError for a mistake in the spec, the model or the images, and writes nothing.
Plan plan_inference(const Request& request);

}  // namespace dnv2::detect
