// The export command. docs/deploy.md describes what it writes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "base/geometry.h"
#include "compute/device/backend.h"
#include "model/io/onnx_writer.h"
#include "report/status_log.h"
#include "spec/load.h"

namespace dnv2::exporter {

enum class Precision { kFp32, kFp16, kInt8 };

// How TensorRT is to build an engine. Only `has_qdq` changes the ONNX file.
struct EngineSettings {
  std::filesystem::path file;
  Precision precision = Precision::kFp32;
  // With kInt8, the ranges are either in the file's Q/DQ nodes or in the cache.
  bool has_qdq = false;
  std::filesystem::path cache = "cal.bin";
  int min_batch = 1;
  int opt_batch = 1;
  int max_batch = 1;
  std::optional<std::int64_t> workspace_bytes;
  bool strict_types = false;

  bool uses_cache() const { return precision == Precision::kInt8 && !has_qdq; }
};

// The images for INT8 calibration. Without a tensorfile or a folder, the spec's training frames.
struct Calibration {
  std::filesystem::path tensorfile;  // made from the other sources if it is missing
  std::filesystem::path image_folder;
  int batches = 10;
  int batch_size = 16;
  bool is_forced = false;  // calibrate even a model that has ranges from QAT
};

struct Request {
  std::filesystem::path model;
  std::filesystem::path output;  // if empty, beside the model
  std::filesystem::path spec;    // if empty, the spec stored in the model, if any
  spec::Overrides overrides;
  int opset = model_io::kOldestOpset;
  std::optional<int> batch_size;  // if absent, the batch size is dynamic
  std::optional<Size> input_size;
  bool decode = false;
  bool for_deepstream = false;
  std::filesystem::path sample_image;  // if empty, a drawn pattern
  EngineSettings engine;
  Calibration calibration;
  std::filesystem::path range_json;  // if empty, no JSON file of ranges is written
};

// Exports a model. Writes nothing but a missing tensorfile until all is checked and computed, and
// writes the model last, so that a failure never blocks a retry. `backend` runs calibration and
// computes the sample's outputs.
void export_model(const Request& request, device::Backend& backend, report::StatusLog& status);

}  // namespace dnv2::exporter
