// The export command. docs/deploy.md describes what it writes.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

#include "base/geometry.h"
#include "compute/device/backend.h"
#include "model/io/onnx_writer.h"
#include "report/status_log.h"
#include "spec/load.h"

namespace dnv2::exporter {

enum class Precision { kFp32, kFp16, kInt8 };

constexpr std::string_view precision_name(Precision precision) {
  constexpr std::array<std::string_view, 3> kNames = {"FP32", "FP16", "INT8"};
  return kNames.at(static_cast<std::size_t>(precision));
}

// TensorRT's settings for building an engine. FP16 and `has_qdq` also change the ONNX file.
struct EngineSettings {
  std::filesystem::path file;  // if empty, no engine is built
  Precision precision = Precision::kFp32;
  // Whether the INT8 ranges go in the ONNX file as Q/DQ nodes, or else in the calibration cache.
  bool has_qdq = false;
  std::filesystem::path cache = "cal.bin";
  int min_batch = 1;
  int opt_batch = 1;
  int max_batch = 1;
  std::optional<std::int64_t> workspace_bytes;
  bool strict_types = false;

  bool uses_cache() const { return precision == Precision::kInt8 && !has_qdq; }
};

// The source of INT8 calibration images: a tensorfile, a folder, or else the training frames.
struct Calibration {
  std::filesystem::path tensorfile;  // a missing tensorfile is made from the folder or the spec
  std::filesystem::path image_folder;
  int batches = 10;
  int batch_size = 16;
  bool is_forced = false;  // calibrate even a model that has ranges from QAT

  bool names_images() const { return !tensorfile.empty() || !image_folder.empty(); }
};

struct Request {
  std::filesystem::path model;
  std::filesystem::path output;  // the ONNX file; if empty, it goes beside the model
  std::filesystem::path spec;    // if empty, export uses the spec stored in the model, if any
  spec::Overrides overrides;
  int opset = model_io::kOldestOpset;
  std::optional<int> batch_size;  // if absent, the batch size is dynamic
  std::optional<Size> input_size;
  bool decode = false;
  bool for_deepstream = false;
  std::filesystem::path sample_image;  // the sample input; if empty, a test pattern is drawn
  EngineSettings engine;
  Calibration calibration;
  std::filesystem::path range_json;  // if empty, no JSON file of ranges is written
  double max_loss = 3;               // the points of mAP that the export may lose
};

// Exports a model. Writes nothing until all is computed and checked, and writes the model last, so
// that a failure never blocks a retry. `backend` runs calibration, the check and the sample.
void export_model(const Request& request, device::Backend& backend, report::StatusLog& status);

}  // namespace dnv2::exporter
