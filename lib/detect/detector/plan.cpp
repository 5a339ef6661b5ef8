#include "detect/detector/plan.h"

#include <optional>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "model/io/model_fit.h"
#include "spec/recorded.h"

namespace dnv2::detect {
namespace {

spec::Inference implied_spec(const model_io::Model& model, const Request& request) {
  if (model.metadata.spec_text.empty()) {
    throw InputError(
        "{} does not record its classes and thresholds, as only models trained by this program "
        "do; give an inference spec with -e",
        request.model.string());
  }
  const auto [channels, size, stride] = model.graph.input_shape();
  return spec::load_implied_inference(
      spec::implied_inference_spec(model.metadata.spec_text, size, channels), request.overrides,
      request.model);
}

model_io::ModelRequirements requirements_of(const spec::Inference& spec) {
  model_io::ModelRequirements requirements{
      .classes_at = spec.source.locate("inferencer_config.target_classes[0]"),
      .input = {spec.channels, spec.input_size},
      .size_at = spec.source.locate("inferencer_config.image_width"),
      .channels_at = spec.source.locate("inferencer_config.image_channels"),
      .channels_field = "image_channels"};
  for (const spec::InferenceClass& target : spec.classes)
    requirements.classes.push_back(target.name);
  return requirements;
}

void check_stride(const spec::Inference& spec, int own) {
  if (spec.stride == 0 || spec.stride == own) return;
  const Location where = spec.source.locate("inferencer_config.stride");
  if (spec::is_override(where)) {
    throw InputError(where, "the model's stride is {}, and any other would misplace its boxes",
                     own);
  }
  log::warning("{}: stride is {}, but the model's is {}, and that is used; remove it", where.text(),
               spec.stride, own);
}

// Returns whether --set gave a side, which then stands.
bool take_trained_size(spec::Inference& spec, Size trained) {
  const bool sets_width = spec::is_override(spec.source.locate("inferencer_config.image_width"));
  const bool sets_height = spec::is_override(spec.source.locate("inferencer_config.image_height"));
  const Size size{sets_width ? spec.input_size.width : trained.width,
                  sets_height ? spec.input_size.height : trained.height};
  if (const Size written = std::exchange(spec.input_size, size); written != size) {
    log::info(
        "The model was trained at {}x{}, so the spec's {}x{} is not used. Only --set changes that",
        trained.width, trained.height, written.width, written.height);
  }
  return sets_width || sets_height;
}

void warn_about_input_size(const spec::Inference& spec, Size trained) {
  if (spec.input_size == trained || spec.input_size != Size{trained.height, trained.width}) return;
  log::warning("{}: the model was trained at {}x{}; are image_width and image_height swapped?",
               spec.source.locate("inferencer_config.image_width").text(), trained.width,
               trained.height);
}

}  // namespace

Plan plan_model(spec::Inference spec, model_io::Model model) {
  const Size trained = model.graph.input_shape().size;
  Fitting fitting;
  if (!model.metadata.spec_text.empty() && !take_trained_size(spec, trained)) {
    fitting = Fitting(model.metadata);
  }
  warn_about_input_size(spec, trained);
  check_stride(spec, model.graph.stride());
  spec::warn_about_clustering_for(
      model.metadata.spec_text, spec.classes[spec.reported_classes.front()].clustering.algorithm,
      spec.source.locate("bbox_handler_config"), "set clustering_algorithm: NMS, or leave out -e");
  const std::optional<spec::BoxCoding> coding = spec::recorded_box_coding(model.metadata.spec_text);
  const CellGeometry geometry{cell_pitch(model.graph), coding.value_or(spec::BoxCoding{})};
  graph::Graph graph = model_io::fit_model(std::move(model), spec.model, requirements_of(spec));
  return {std::move(spec), std::move(graph), geometry, coding.has_value(), fitting};
}

Plan plan_inference(const Request& request) {
  std::optional<spec::Inference> written;
  if (!request.spec.empty()) {
    written = spec::load_inference(request.spec, request.overrides, request.model);
  }
  model_io::Model model = model_io::read_model(written ? written->model : request.model);
  const spec::Inference spec = written ? *written : implied_spec(model, request);
  log::debug("The inference spec:\n{}", spec.source.text);

  Plan plan = plan_model(spec, std::move(model));
  plan.images = image::list_images(request.images);
  plan.results_folder = request.results_folder;
  return plan;
}

}  // namespace dnv2::detect
