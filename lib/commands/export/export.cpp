#include "commands/export/export.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "commands/export/bundle.h"
#include "commands/export/calibration_source.h"
#include "commands/export/checked_model.h"
#include "commands/export/deepstream.h"
#include "commands/export/deployment.h"
#include "commands/export/model_card.h"
#include "commands/export/qdq.h"
#include "commands/export/sample.h"
#include "commands/export/tensorrt.h"
#include "commands/export/trtexec.h"
#include "spec/exported.h"

namespace dnv2::exporter {
namespace {

namespace fs = std::filesystem;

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

// Adds the files that DeepStream and tao deploy read, and the model card.
// Returns the lines to log once they are written.
std::vector<std::string> add_deepstream_files(const Request& request, const Deployment& deployment,
                                              const CheckedModel& model, const std::string& cache,
                                              Bundle& bundle) {
  const std::string labels = format_label_file(deployment);
  const fs::path label_file = bundle.usual_or_companion("labels.txt", labels, "_labels.txt");
  bundle.add(label_file, labels);
  const std::string fragment = format_tao_fragment(deployment);
  const fs::path fragment_file =
      bundle.usual_or_companion("nvinfer_config.txt", fragment, "_nvinfer_config.txt");
  bundle.add(fragment_file, fragment);

  const EngineSettings& engine = request.engine;
  fs::path cache_file = engine.cache;
  if (engine.has_qdq || (engine.uses_cache() && !bundle.is_in_folder(cache_file))) {
    cache_file = bundle.companion("_cal.bin");
    bundle.add(cache_file, cache);
  }
  const bool has_engine = !engine.file.empty() && bundle.is_in_folder(engine.file);
  const ConfigFiles files{
      .onnx = deployment.engine_source.filename(),
      .engine = (has_engine ? engine.file : default_engine_file(deployment, engine)).filename(),
      .cache = cache_file.filename(),
      .labels = label_file.filename()};
  const fs::path config = bundle.companion("_nvinfer.txt");
  bundle.add(config, format_nvinfer_config(deployment, engine, files));
  const fs::path card = bundle.companion("_card.md");
  bundle.add(card, format_model_card(request, deployment, model.verdict, files, config.filename()));

  const fs::path tao_spec = bundle.companion("_tao_spec.txt");
  const bool has_json = !request.range_json.empty() && !model.ranges.empty();
  bundle.add(tao_spec, spec::spec_for_tao(*deployment.experiment,
                                          deployment.graph.input_shape().size, has_json));
  return {
      fmt::format("Wrote {} and {} beside it, as TAO does", label_file.filename().string(),
                  fragment_file.filename().string()),
      fmt::format(
          "Wrote the spec for tao deploy to {}{}", tao_spec.string(),
          has_json ? ". It has enable_qat, so that the JSON is read, and allows only INT8" : ""),
      fmt::format("Wrote a model card to {}", card.string()),
      fmt::format("Wrote a whole config, for nvinfer's config-file-path, to {}", config.string())};
}

// Returns the sample's files, with the outputs of the network as the ONNX file has it.
std::map<std::string, std::string> sample_of(const Request& request, const Deployment& deployment,
                                             const graph::Ranges& ranges,
                                             device::Backend& backend) {
  if (!request.for_deepstream) return {};
  const graph::Graph graph = request.engine.has_qdq ? to_qdq(deployment.graph, ranges).graph
                                                    : without_quantization(deployment.graph);
  return make_sample(deployment, graph, request.sample_image, backend);
}

// The contents of the files that take time to make, other than the ONNX file.
struct Products {
  std::string cache;
  std::map<std::string, std::string> sample;
  std::string engine;
};

// Adds every file to the bundle. Returns the lines to log once they are written.
std::vector<std::string> add_files(const Request& request, Deployment& deployment,
                                   const CheckedModel& model, const Products& products,
                                   Bundle& bundle) {
  std::vector<std::string> written;
  const auto add = [&](std::string_view what, const fs::path& path, std::string_view content) {
    bundle.add(path, content);
    written.push_back(fmt::format("Wrote the {} to {}", what, path.string()));
  };
  const EngineSettings& engine = request.engine;
  add("model", deployment.file, model.onnx);
  if (engine.uses_cache()) add("INT8 cache", engine.cache, products.cache);
  if (!request.range_json.empty() && !model.ranges.empty()) {
    add("INT8 ranges", request.range_json,
        format_range_json(float_graph_of(deployment), model.ranges));
  }
  if (!engine.file.empty()) add("engine", engine.file, products.engine);
  if (!request.for_deepstream) return written;

  const fs::path sample = bundle.companion("_sample");
  for (const auto& [name, content] : products.sample) bundle.add(sample / name, content);
  written.push_back("Wrote a sample input with its expected outputs to " + sample.string());
  avoid_old_engines(request, deployment, model.onnx, products.cache, bundle);
  std::ranges::move(add_deepstream_files(request, deployment, model, products.cache, bundle),
                    std::back_inserter(written));
  return written;
}

void warn_about_runtimes(const Request& request, const Deployment& deployment) {
  const int stride = deployment.graph.stride();
  if (stride != 16) {
    log::warning(
        "The model's stride is {}. DeepStream works that out, but tao deploy and Isaac ROS assume "
        "16, and would misplace its boxes",
        stride);
  }
  const graph::CellPitch pitch = cell_pitch(deployment.graph);
  if (pitch.x != std::ceil(pitch.x) || pitch.y != std::ceil(pitch.y)) {
    log::warning(
        "DeepStream rounds these steps up, which shifts its boxes; train at sides that are "
        "multiples of {}",
        stride);
  }
  if (request.for_deepstream && has_dbscan(deployment)) {
    log::warning(
        "The spec has DBSCAN, but the config uses NMS, since DeepStream's DBSCAN differs. No "
        "dbscan_ field reaches it; a class's threshold there is nms_confidence_threshold");
  }
}

void suggest_engine(const Request& request, const Deployment& deployment) {
  const fs::path engine = default_engine_file(deployment, request.engine);
  if (deployment.engine_source != deployment.file) {
    log::info("The config names a copy of the model, {}, so that no earlier model's engine is run",
              deployment.engine_source.filename().string());
  } else if (fs::exists(engine)) {
    log::warning("{} is from an earlier model; build it again with the command below",
                 engine.string());
  }
  log::info("Next, to build an engine on the machine that will run it{}:\n  {}",
            request.for_deepstream ? " (DeepStream can also do so itself)" : "",
            fmt::join(trtexec_commands(deployment, request.engine,
                                       {deployment.file, engine, request.engine.cache}),
                      "\n  "));
}

Json export_as_json(const Request& request, const Deployment& deployment,
                    const std::optional<Verdict>& verdict) {
  const auto scores = [](const Score& score) {
    return Json{{"ap50", score.ap50}, {"ap50_95", score.ap50_95}};
  };
  const Size input = deployment.graph.input_shape().size;
  Json whole = {{"model", deployment.file.string()},
                {"precision", precision_name(request.engine.precision)},
                {"width", input.width},
                {"height", input.height},
                {"classes", deployment.metadata.class_names},
                {"check", nullptr}};
  if (verdict) {
    whole["check"] = {{"images", verdict->images},
                      {"trained", scores(verdict->trained)},
                      {"exported", scores(verdict->exported)}};
  }
  return whole;
}

}  // namespace

void export_model(const Request& request, device::Backend& backend, report::StatusLog& status) {
  status.running("Building exporter object.");
  const EngineSettings& engine = request.engine;
  Deployment deployment = prepare_deployment(request);
  std::optional<Trtexec> trtexec;
  if (!engine.file.empty()) trtexec.emplace(deployment, engine);
  Bundle bundle(request, deployment.file);
  refuse_existing(deployment.file, "-o");
  if (trtexec) refuse_existing(engine.file, "--engine_file");
  // An existing cache may belong to another model, which would then run with the wrong ranges.
  if (engine.uses_cache()) refuse_existing(engine.cache, "--cal_cache_file");

  status.running("Exporting the model.");
  status.running("Using input nodes: ['input_1']");
  status.running("Using output nodes: ['output_cov/Sigmoid', 'output_bbox/BiasAdd']");
  const CheckedModel model = make_checked_model(request, deployment, backend, status);
  Products products{.sample = sample_of(request, deployment, model.ranges, backend)};
  if (engine.precision == Precision::kInt8) {
    products.cache = format_calibration_cache(float_graph_of(deployment), model.ranges);
  }
  if (trtexec) products.engine = trtexec->build(deployment, model.onnx, products.cache);
  std::vector<std::string> written;
  bundle.write([&] {
    written = add_files(request, deployment, model, products, bundle);
    if (model.is_calibrated) save_missing_tensorfile(request.calibration, deployment, backend);
  });
  status.model_exported(without_quantization(deployment.graph), deployment.file);

  for (const std::string& line : describe_tensors(request, deployment)) log::info("{}", line);
  warn_about_runtimes(request, deployment);
  for (const std::string& line : written) log::info("{}", line);
  if (!trtexec) suggest_engine(request, deployment);
  json_output::set_result(export_as_json(request, deployment, model.verdict));
}

}  // namespace dnv2::exporter
