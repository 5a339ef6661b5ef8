#include "commands/export/deployment.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "detect/detector/model_loading.h"
#include "model/graph/quantize.h"
#include "spec/exported.h"
#include "spec/inference.h"
#include "spec/recorded.h"

namespace dnv2::exporter {
namespace {

// Returns the ONNX file's path. It follows TAO's naming rule, which users' scripts rely on.
std::filesystem::path output_file(const Request& request) {
  std::filesystem::path file = request.output;
  if (file.empty()) return std::filesystem::path(request.model).replace_extension(".onnx");
  if (!file.has_filename()) {
    throw InputError("-o {} names a folder; add a file name", file.string());
  }
  if (file.string().find("onnx") == std::string::npos) file += ".onnx";
  return file;
}

std::optional<spec::Experiment> find_experiment(const Request& request,
                                                const spec::Trained& model) {
  if (!request.spec.empty()) {
    return spec::load_exported_experiment(request.spec, request.overrides, model);
  }
  if (!model.spec_text.empty()) {
    return spec::load_recorded_experiment(model, request.model, request.overrides);
  }
  if (request.for_deepstream || !request.overrides.empty()) {
    throw InputError("{} needs the training spec, and {} records none; give it with -e",
                     request.for_deepstream ? "--gen_ds_config" : "--set", request.model.string());
  }
  return std::nullopt;
}

// Checks the model against the spec and returns its graph, keeping the model's input size.
graph::Graph fitted_to_spec(model_io::Model model, const Request& request,
                            spec::Experiment experiment) {
  const spec::BoxCoding stated = experiment.model.box_coding;
  const spec::BoxCoding trained =
      spec::recorded_box_coding(model.metadata.spec_text).value_or(stated);
  if (trained != stated) {
    throw InputError(
        experiment.source.locate("model_config.objective_set.bbox"),
        "boxes have scale {} and offset {} here, but {} was trained with {} and {}. Correct "
        "the spec, or leave it out",
        stated.scale, stated.offset, request.model.string(), trained.scale, trained.offset);
  }
  experiment.augmentation.preprocessing.output_size = model.graph.input_shape().size;
  detect::warn_about_recipe(model, experiment);
  return detect::fit_to_experiment(std::move(model), request.model, experiment);
}

// Returns the input size that --input_size or --set asks for, if either does.
std::optional<Size> size_asked_for(const Request& request, Size own,
                                   const std::optional<spec::Experiment>& experiment) {
  if (request.input_size || !experiment) return request.input_size;
  const Size in_spec = experiment->augmentation.preprocessing.output_size;
  for (const std::string side : {"width", "height"}) {
    const std::string field = "augmentation_config.preprocessing.output_image_" + side;
    if (in_spec != own && spec::is_override(experiment->source.locate(field))) return in_spec;
  }
  return std::nullopt;
}

// Returns the input size to export at by default, or nullopt to keep the model's.
std::optional<Size> default_size(const Request& request, const graph::Graph& graph,
                                 const std::optional<spec::Experiment>& experiment,
                                 const detect::Fitting& fitting) {
  if (!experiment) return std::nullopt;
  const Size own = graph.input_shape().size;
  const Size in_spec = experiment->augmentation.preprocessing.output_size;
  if (in_spec != own) {
    log::info("The export has the model's size of {}x{}. For the spec's, add --input_size {}x{}.",
              own.width, own.height, in_spec.width, in_spec.height);
  }
  if (!request.for_deepstream || fitting.stretches()) return std::nullopt;

  // DeepStream resizes each whole frame to the network's input. Export at the frame size of
  // training, so that objects keep the size that the model learnt.
  const Size frame = fitting.content_of_frame(own);
  const Size whole{round_up(frame.width, graph.stride()), round_up(frame.height, graph.stride())};
  if (whole == own) return std::nullopt;
  log::info(
      "Training saw its frames at {}x{}, cropped or padded to {}x{}. The export has {}x{}, so that "
      "DeepStream sees them whole at that scale. --input_size chooses another",
      frame.width, frame.height, own.width, own.height, whole.width, whole.height);
  return whole;
}

// Resizes the input to a multiple of the stride, as DeepStream infers the stride from the sizes.
graph::Graph at_size(const graph::Graph& graph, Size size) {
  const int stride = graph.stride();
  for (const int side : {size.width, size.height}) {
    if (side % stride == 0) continue;
    const int above = round_up(side, stride);
    throw InputError("--input_size: {} is not a multiple of the model's stride {}; use {} or {}",
                     side, stride, side < stride ? 2 * stride : above - stride, above);
  }
  return graph::with_input_size(graph, size);
}

void take_classes(model_io::Metadata& metadata, std::vector<std::string> names) {
  std::vector<BestThreshold> thresholds;
  thresholds.reserve(names.size());
  for (const std::string& name : names) thresholds.push_back(metadata.threshold_of(name));
  metadata.class_names = std::move(names);
  metadata.thresholds = std::move(thresholds);
}

graph::BoxRecoding choose_recoding(std::optional<spec::BoxCoding> trained) {
  const auto [scale, offset] = kDeployedCoding;
  if (!trained) {
    log::info(
        "The model records no spec, so its boxes are taken to have scale {} and offset {}. "
        "If it was trained with others, give its spec with -e.",
        scale, offset);
    return {};
  }
  if (*trained != kDeployedCoding) {
    log::info(
        "Boxes were trained with scale {} and offset {}. The exported head gives them with "
        "{} and {}, as DeepStream assumes.",
        trained->scale, trained->offset, scale, offset);
  }
  return {.factor = double{trained->scale} / scale,
          .shift = (double{offset} - trained->offset) / scale};
}

}  // namespace

Deployment prepare_deployment(const Request& request) {
  model_io::Model model = model_io::read_model(request.model);
  std::optional<spec::Experiment> experiment = find_experiment(request, detect::training_of(model));
  auto& [graph, metadata] = model;
  const detect::Fitting fitting(metadata);
  if (experiment) {
    graph = fitted_to_spec(model, request, *experiment);
    take_classes(metadata, spec::class_names(*experiment));
    if (!request.spec.empty() || !request.overrides.empty()) {
      metadata.spec_text = experiment->source.text;
    }
  }
  metadata.spec_text = spec::without_paths(metadata.spec_text);
  graph::Graph trained = graph;
  const std::optional<Size> chosen = size_asked_for(request, graph.input_shape().size, experiment);
  if (const auto size = chosen ? chosen : default_size(request, graph, experiment, fitting)) {
    graph = at_size(graph, *size);
  }
  const bool is_resized = !experiment || experiment->augmentation.preprocessing.auto_resize;
  const bool suits_frames = !chosen && (is_resized || request.for_deepstream);
  const auto recoding = choose_recoding(spec::recorded_box_coding(metadata.spec_text));
  recode_boxes(graph, recoding);
  const auto pixel_range = spec::recorded_pixel_range(metadata.spec_text);
  return {.file = output_file(request),
          .graph = std::move(graph),
          .recoding = recoding,
          .trained = std::move(trained),
          .suits_frames = suits_frames,
          .metadata = std::move(metadata),
          .experiment = std::move(experiment),
          .batch_size = request.batch_size,
          .fitting = fitting,
          .pixel_range = pixel_range};
}

graph::Graph float_graph_of(const Deployment& deployment) {
  return fold_for_inference(without_quantization(deployment.graph));
}

bool has_dbscan(const Deployment& deployment) {
  return std::ranges::any_of(deployment.experiment->classes, [](const spec::TargetClass& target) {
    return target.clustering.algorithm != spec::ClusteringAlgorithm::kNms;
  });
}

std::array<std::string, 2> describe_pixel_range(PixelRange range) {
  return {fmt::format("The model takes 8-bit frames, and learnt from 16-bit values of {} to {}.",
                      range.min, range.max),
          fmt::format("Map each value v to round(255 * (v - {}) / {}), clamped to 0..255, first.",
                      range.min, range.max - range.min)};
}

std::vector<model_io::NmsThresholds> nms_thresholds(const Deployment& deployment) {
  std::vector<model_io::NmsThresholds> thresholds;
  for (int target = 0; target < deployment.graph.class_count(); ++target) {
    const std::vector<BestThreshold>& measured = deployment.metadata.thresholds;
    const spec::Clustering nms = spec::with_default_thresholds(
        deployment.experiment ? deployment.experiment->classes[target].clustering
                              : spec::Clustering{},
        target < std::ssize(measured) ? measured[target] : BestThreshold{});
    thresholds.push_back({.score = std::max(nms.coverage_threshold, nms.nms_confidence_threshold),
                          .iou = nms.nms_iou_threshold});
  }
  return thresholds;
}

}  // namespace dnv2::exporter
