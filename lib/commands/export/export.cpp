#include "commands/export/export.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/log.h"
#include "commands/export/bundle.h"
#include "commands/export/calibration.h"
#include "commands/export/deepstream.h"
#include "commands/export/deployment.h"
#include "commands/export/qdq.h"
#include "commands/export/sample.h"
#include "commands/export/tensorrt.h"
#include "model/io/onnx_terms.h"
#include "spec/exported.h"

namespace dnv2::exporter {
namespace {

namespace fs = std::filesystem;

// The INT8 range given to a tensor that was always 0, since runtimes need a positive scale.
constexpr float kLeastActivationRange = 1e-3F;

void refuse_what_needs_tensorrt(const Request& request, const Deployment& deployment) {
  if (request.engine.file.empty()) return;
  throw InputError(
      "--engine_file needs TensorRT, on the machine that will run the engine. Nothing was "
      "exported. Leave that out, and then build the engine with: {}",
      trtexec_command(deployment, request.engine));
}

// Returns the INT8 ranges, from QAT or by calibration. Empty if no flag asks for them.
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

// Changes deployment.graph to compute what the ONNX file will: with Q/DQ nodes, or in plain float.
model_io::KernelScales apply_precision(const Request& request, Deployment& deployment,
                                       const graph::Ranges& ranges) {
  if (!request.engine.has_qdq) {
    deployment.graph = without_quantization(deployment.graph);
    return {};
  }
  QdqModel model = to_qdq(deployment.graph, ranges);
  deployment.graph = std::move(model.graph);
  return std::move(model.kernel_steps);
}

// Points the config at a copy of the model named after its digest, if the ONNX file's name was used
// before. DeepStream names an engine after the ONNX file and reuses it unchecked, so it could run
// an old model's engine, here or wherever this folder was copied.
void avoid_old_engines(const Request& request, Deployment& deployment, const std::string& onnx,
                       const std::string& cache, Bundle& bundle) {
  const auto digest = static_cast<std::uint32_t>(digest_of_content(onnx + cache));
  const fs::path copy = bundle.companion(fmt::format(".{:08x}.onnx", digest));
  const std::optional<std::uint64_t> earlier = bundle.last_written(deployment.file);
  const bool name_is_used = (earlier && *earlier != digest_of_content(onnx)) ||
                            bundle.last_written(copy) ||
                            fs::exists(default_engine_file(deployment, request.engine));
  if (!name_is_used) return;
  deployment.engine_source = copy;
  bundle.add(copy, onnx);
}

// Adds DeepStream's files to the bundle. Returns the lines to log once they are written.
std::vector<std::string> add_deepstream_files(const Request& request, const Deployment& deployment,
                                              const std::string& cache, device::Backend& backend,
                                              Bundle& bundle) {
  const std::string labels = format_label_file(deployment);
  const fs::path label_file = bundle.usual_or_companion("labels.txt", labels, "_labels.txt");
  bundle.add(label_file, labels);
  const std::string fragment = format_tao_fragment(deployment);
  const fs::path fragment_file =
      bundle.usual_or_companion("nvinfer_config.txt", fragment, "_nvinfer_config.txt");
  bundle.add(fragment_file, fragment);

  fs::path cache_file = request.engine.cache;
  if (request.engine.uses_cache() && !bundle.is_in_folder(cache_file)) {
    cache_file = bundle.companion("_cal.bin");
    bundle.add(cache_file, cache);
  }
  const fs::path config = bundle.companion("_nvinfer.txt");
  bundle.add(config, format_nvinfer_config(deployment, request.engine, label_file.filename(),
                                           cache_file.filename()));
  const fs::path tao_spec = bundle.companion("_tao_spec.txt");
  bundle.add(tao_spec,
             spec::spec_for_tao(*deployment.experiment, deployment.graph.input_shape().size));
  if (const int stride = deployment.graph.stride(); stride != 16) {
    log::warning(
        "The model's stride is {}. DeepStream works that out, but tao deploy and Isaac ROS assume "
        "16, and would misplace its boxes",
        stride);
  }
  const fs::path sample = bundle.companion("_sample");
  for (const auto& [name, content] : make_sample(deployment, request.sample_image, backend)) {
    bundle.add(sample / name, content);
  }
  return {
      fmt::format("Wrote {} and {} beside it, as TAO does", label_file.filename().string(),
                  fragment_file.filename().string()),
      fmt::format("Wrote the spec for tao deploy to {}", tao_spec.string()),
      fmt::format("Wrote a sample input with its expected outputs to {}", sample.string()),
      fmt::format("Wrote a whole config, for nvinfer's config-file-path, to {}", config.string())};
}

std::string onnx_bytes(const Request& request, const Deployment& deployment,
                       model_io::KernelScales kernel_steps) {
  model_io::OnnxOptions options{.opset = request.opset,
                                .batch_size = request.batch_size,
                                .recoding = deployment.recoding,
                                .kernel_steps = std::move(kernel_steps),
                                .pixel_range = deployment.pixel_range};
  if (request.decode) {
    options.decoding = {kDeployedCoding.scale, kDeployedCoding.offset, nms_thresholds(deployment)};
  }
  const graph::Graph folded = fold_for_inference(deployment.graph);
  return model_io::encode_onnx(folded, deployment.metadata, options);
}

void describe_tensors(const Request& request, const Deployment& deployment) {
  const graph::Graph& graph = deployment.graph;
  const auto shape = [&](graph::LayerId id) {
    const auto [channels, size, stride] = graph[id].shape;
    return fmt::format("[{}, {}, {}, {}]",
                       request.batch_size ? std::to_string(*request.batch_size) : "N", channels,
                       size.height, size.width);
  };
  log::info("Input {} {}: {}, bytes divided by 255", model_io::kOnnxInput, shape(0),
            graph.input_shape().channels == 1 ? "grey" : "RGB");
  if (deployment.pixel_range) {
    const auto [fact, remedy] = describe_pixel_range(*deployment.pixel_range);
    log::info("{} {}", fact, remedy);
  }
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
        graph.stride());
  }
  if (request.decode) {
    log::info("Outputs boxes, scores and classes: the strongest detections after NMS, at most {}",
              model_io::kMostDetections);
  }
}

void log_outputs(const Request& request, const Deployment& deployment, bool has_ranges,
                 const std::vector<std::string>& deepstream_lines) {
  log::info("Wrote the model to {}", deployment.file.string());
  if (request.engine.uses_cache()) {
    log::info("Wrote the INT8 cache to {}", request.engine.cache.string());
  }
  if (has_ranges && !request.range_json.empty()) {
    log::info("Wrote the INT8 ranges to {}", request.range_json.string());
  }
  for (const std::string& line : deepstream_lines) log::info("{}", line);
  if (deployment.engine_source != deployment.file) {
    log::info("The config names a copy of the model, {}, so that no earlier model's engine is run",
              deployment.engine_source.filename().string());
  } else if (const fs::path engine = default_engine_file(deployment, request.engine);
             fs::exists(engine)) {
    log::warning("{} is from an earlier model; build it again with the command below",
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
  Bundle bundle(request, deployment.file);
  refuse_existing(deployment.file, "-o");
  // An existing cache may belong to another model, which would then run with the wrong ranges.
  if (request.engine.uses_cache()) refuse_existing(request.engine.cache, "--cal_cache_file");

  status.running("Exporting the model.");
  status.running("Using input nodes: ['input_1']");
  status.running("Using output nodes: ['output_cov/Sigmoid', 'output_bbox/BiasAdd']");
  const graph::Graph unfolded = without_quantization(deployment.graph);
  const graph::Graph float_graph = fold_for_inference(unfolded);
  const graph::Ranges ranges = find_ranges(request, deployment, float_graph, backend, status);
  model_io::KernelScales kernel_steps = apply_precision(request, deployment, ranges);

  const std::string onnx = onnx_bytes(request, deployment, std::move(kernel_steps));
  std::string cache;
  if (request.engine.uses_cache()) {
    cache = format_calibration_cache(float_graph, ranges);
    bundle.add(request.engine.cache, cache);
  }
  if (!request.range_json.empty() && !ranges.empty()) {
    bundle.add(request.range_json, format_range_json(float_graph, ranges));
  }
  std::vector<std::string> deepstream_lines;
  if (request.for_deepstream) {
    avoid_old_engines(request, deployment, onnx, cache, bundle);
    deepstream_lines = add_deepstream_files(request, deployment, cache, backend, bundle);
  }
  bundle.add(deployment.file, onnx);
  bundle.commit();
  status.model_exported(unfolded, deployment.file);

  describe_tensors(request, deployment);
  log_outputs(request, deployment, !ranges.empty(), deepstream_lines);
}

}  // namespace dnv2::exporter
