#include "export/export.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "export/calibration.h"
#include "export/deepstream.h"
#include "export/deployment.h"
#include "export/qdq.h"
#include "export/range_files.h"
#include "export/sample.h"
#include "export/tensorrt.h"
#include "model_io/onnx_terms.h"
#include "spec/exported.h"

namespace dnv2::exporter {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kConfigSuffix = "_nvinfer.txt";
constexpr std::string_view kTaoSpecSuffix = "_tao_spec.txt";
constexpr std::string_view kSampleSuffix = "_sample";

// For a tensor that was always 0, since runtimes want a positive scale.
constexpr float kLeastActivationRange = 1e-3F;

struct OutputFile {
  fs::path path;
  std::string content;
};

// Named after the model, so that several can share a folder.
fs::path companion(const Deployment& deployment, std::string_view suffix) {
  return fs::path(deployment.file).replace_extension() += suffix;
}

void refuse_what_needs_tensorrt(const Request& request, const Deployment& deployment) {
  if (request.engine.file.empty()) return;
  throw InputError(
      "--engine_file needs TensorRT, on the machine that will run the engine. Nothing was "
      "exported. Leave that out, and then build the engine with: {}",
      trtexec_command(deployment, request.engine));
}

// Empty if nothing asks for them.
graph::Ranges find_ranges(const Request& request, const Deployment& deployment,
                          const graph::Graph& float_graph, device::Backend& backend,
                          report::StatusLog& status) {
  const Calibration& calibration = request.calibration;
  const bool is_int8 = request.engine.precision == Precision::kInt8;
  const bool has_ranges = is_quantized(deployment.graph);
  const bool are_wanted =
      is_int8 || (!request.range_json.empty() && (has_ranges || calibration.is_forced));
  const bool calibrates = are_wanted && (!has_ranges || calibration.is_forced);
  if (!calibrates && !(calibration.tensorfile.empty() && calibration.image_folder.empty())) {
    log::warning("The calibration images are not read: {}",
                 are_wanted ? "the model has its own ranges, unless --force_ptq is given"
                            : "that needs --qdq or --data_type int8");
  }
  if (!are_wanted) {
    if (!request.range_json.empty()) {
      log::warning(
          "--cal_json_file is not written: the model was trained without enable_qat. To calibrate "
          "it, add --force_ptq");
    } else if (has_ranges) {
      log::warning(
          "The model's INT8 ranges are left out. To keep them, add --qdq, --data_type int8 or "
          "--cal_json_file");
    }
    return {};
  }

  status.running(calibrates ? "Calibration takes time especially if number of batches is large."
                            : "Extracting scales generated during QAT.");
  graph::Ranges ranges = calibrates ? calibrate(float_graph, calibration, deployment, backend)
                                    : ranges_of(fold_for_inference(deployment.graph));
  for (auto& [layer, range] : ranges) range = std::max(range, kLeastActivationRange);
  return ranges;
}

std::vector<OutputFile> range_files(const Request& request, const graph::Graph& float_graph,
                                    const graph::Ranges& ranges) {
  std::vector<OutputFile> files;
  if (!request.range_json.empty() && !ranges.empty()) {
    files.push_back({request.range_json, format_range_json(float_graph, ranges)});
  }
  if (request.engine.uses_cache()) {
    files.push_back({request.engine.cache, format_calibration_cache(float_graph, ranges)});
  }
  return files;
}

// Leaves the deployment with a graph that computes what its file will.
model_io::KernelSteps settle_precision(const Request& request, Deployment& deployment,
                                       const graph::Ranges& ranges) {
  if (!request.engine.has_qdq) {
    deployment.graph = without_quantization(deployment.graph);
    return {};
  }
  QdqModel model = to_qdq(deployment.graph, ranges);
  deployment.graph = std::move(model.graph);
  return std::move(model.kernel_steps);
}

std::vector<OutputFile> deepstream_files(const Request& request, const Deployment& deployment,
                                         device::Backend& backend) {
  const fs::path folder = deployment.file.parent_path();
  std::vector<OutputFile> files = {
      {folder / kLabelFile, format_label_file(deployment)},
      {folder / "nvinfer_config.txt", format_tao_fragment(deployment)},
      {companion(deployment, kConfigSuffix), format_nvinfer_config(deployment, request.engine)},
      {companion(deployment, kTaoSpecSuffix),
       spec::spec_for_tao(*deployment.experiment, deployment.graph.input_shape().size)}};
  for (auto& [name, content] : make_sample(deployment, request.sample_image, backend)) {
    files.push_back({companion(deployment, kSampleSuffix) / name, std::move(content)});
  }
  return files;
}

OutputFile onnx_file(const Request& request, const Deployment& deployment,
                     model_io::KernelSteps kernel_steps) {
  model_io::OnnxOptions options{.opset = request.opset,
                                .batch_size = request.batch_size,
                                .recoding = deployment.recoding,
                                .kernel_steps = std::move(kernel_steps)};
  if (request.decode) {
    options.decoding = {kDeployedCoding.scale, kDeployedCoding.offset, nms_thresholds(deployment)};
  }
  const graph::Graph folded = fold_for_inference(deployment.graph);
  return {deployment.file, model_io::encode_onnx(folded, deployment.metadata, options)};
}

void protect_files(const Request& request, const std::vector<OutputFile>& files) {
  std::set<fs::path> outputs;
  for (const OutputFile& file : files) {
    if (!outputs.insert(fs::absolute(file.path).lexically_normal()).second) {
      throw InputError("two of export's files would be {}; give them different names",
                       file.path.string());
    }
    for (const fs::path& input :
         {request.model, request.spec, request.sample_image, request.calibration.tensorfile}) {
      if (std::error_code absent; fs::equivalent(file.path, input, absent)) {
        throw InputError(
            "export would overwrite {}, which it reads; choose another name for the output",
            input.string());
      }
    }
  }
}

void describe_tensors(const Request& request, const Deployment& deployment) {
  const graph::Graph& graph = deployment.graph;
  const auto shape = [&](graph::LayerId id) {
    const auto [channels, size] = graph[id].shape;
    return fmt::format("[{}, {}, {}, {}]",
                       request.batch_size ? std::to_string(*request.batch_size) : "N", channels,
                       size.height, size.width);
  };
  log::info("Input {} {}: {}, bytes divided by 255", model_io::kOnnxInput, shape(0),
            graph.input_shape().channels == 1 ? "grey" : "RGB");
  log::info("Output {} {}: the coverage of each class at each cell", model_io::kOnnxCoverage,
            shape(graph.coverage_head()));
  log::info("Output {} {}: l, t, r and b for each class", model_io::kOnnxBoxes,
            shape(graph.box_head()));
  const graph::CellPitch pitch = cell_pitch(graph);
  log::info(
      "A cell's box is (x - {0} l, y - {0} t, x + {0} r, y + {0} b), with x = {2} column + "
      "{1} and y = {3} row + {1}",
      kDeployedCoding.scale, kDeployedCoding.offset, pitch.x, pitch.y);
  if (pitch.x != std::ceil(pitch.x) || pitch.y != std::ceil(pitch.y)) {
    log::warning(
        "DeepStream rounds these steps up, which shifts its boxes; train at sides that are "
        "multiples of {}",
        stride_of(graph));
  }
  if (request.decode) {
    log::info("Outputs boxes, scores and classes: the strongest detections after NMS, at most {}",
              model_io::kMostDetections);
  }
}

void name_outputs(const Request& request, const Deployment& deployment, bool has_ranges) {
  log::info("Wrote the model to {}", deployment.file.string());
  if (request.engine.uses_cache()) {
    log::info("Wrote the INT8 cache to {}", request.engine.cache.string());
  }
  if (has_ranges && !request.range_json.empty()) {
    log::info("Wrote the INT8 ranges to {}", request.range_json.string());
  }
  if (request.for_deepstream) {
    log::info("Wrote {} and nvinfer_config.txt beside it, as TAO does", kLabelFile);
    log::info("Wrote the spec for tao deploy to {}",
              companion(deployment, kTaoSpecSuffix).string());
    log::info("Wrote a sample input with its expected outputs to {}",
              companion(deployment, kSampleSuffix).string());
    log::info("Wrote a whole config, for nvinfer's config-file-path, to {}",
              companion(deployment, kConfigSuffix).string());
  }
  const fs::path engine = default_engine_file(deployment, request.engine);
  if (std::error_code absent; fs::exists(engine, absent)) {
    log::warning("{} is from an earlier model, and DeepStream would run it; delete it",
                 engine.string());
  }
  log::info("Next, to build an engine on the machine that will run it{}: {}",
            request.for_deepstream && !request.engine.has_qdq
                ? " (DeepStream can also do so itself)"
                : "",
            trtexec_command(deployment, request.engine));
}

}  // namespace

void export_model(const Request& request, device::Backend& backend, report::StatusLog& status) {
  status.running("Building exporter object.");
  Deployment deployment = prepare_deployment(request);
  refuse_what_needs_tensorrt(request, deployment);
  refuse_existing(deployment.file, "-o");
  // It may be another model's, which would go on running with the wrong ranges.
  if (request.engine.uses_cache()) refuse_existing(request.engine.cache, "--cal_cache_file");

  status.running("Exporting the model.");
  status.running("Using input nodes: ['input_1']");
  status.running("Using output nodes: ['output_cov/Sigmoid', 'output_bbox/BiasAdd']");
  const graph::Graph unfolded = without_quantization(deployment.graph);
  const graph::Graph float_graph = fold_for_inference(unfolded);
  const graph::Ranges ranges = find_ranges(request, deployment, float_graph, backend, status);
  model_io::KernelSteps kernel_steps = settle_precision(request, deployment, ranges);

  std::vector<OutputFile> files;
  if (request.for_deepstream) files = deepstream_files(request, deployment, backend);
  std::ranges::move(range_files(request, float_graph, ranges), std::back_inserter(files));
  files.push_back(onnx_file(request, deployment, std::move(kernel_steps)));
  protect_files(request, files);
  for (const OutputFile& file : files) write_file(file.path, file.content);
  status.model_exported(unfolded, deployment.file);

  describe_tensors(request, deployment);
  name_outputs(request, deployment, !ranges.empty());
}

}  // namespace dnv2::exporter
