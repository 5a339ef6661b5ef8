#include "spec/trained.h"

#include <google/protobuf/util/message_differencer.h>

#include <algorithm>

#include "base/log.h"
#include "spec/resolved.h"
#include "spec/translate.h"

namespace dnv2::spec {
namespace {

void follow_pixel_range(const tao::Experiment& trained, tao::Experiment& spec) {
  const std::optional<PixelRange> range = pixel_range_of(trained);
  if (range == pixel_range_of(spec)) return;
  log::info("16-bit images {}, as in the model's training. Only --set changes that",
            range ? fmt::format("have the pixel_range {} to {}", range->min, range->max)
                  : "keep their high byte");
  if (range) {
    *spec.mutable_extensions()->mutable_pixel_range() = trained.extensions().pixel_range();
  } else {
    spec.mutable_extensions()->clear_pixel_range();
  }
}

}  // namespace

void follow_model(const Trained& model, bool names_recipe, tao::Experiment& spec) {
  const tao::Experiment trained = parse_resolved(model.spec_text);
  if (!names_recipe && trained.extensions().recipe() != spec.extensions().recipe()) {
    log::info("The model was trained by the MODERN recipe, so its clustering and scoring apply");
    spec.mutable_extensions()->set_recipe(trained.extensions().recipe());
  }
  const auto version_of = [](const tao::Experiment& experiment) {
    return std::max(experiment.extensions().recipe_version(), 1U);
  };
  if (trained.extensions().recipe() == tao::ExperimentExtensions::MODERN &&
      version_of(trained) != version_of(spec)) {
    spec.mutable_extensions()->set_recipe_version(version_of(trained));
  }
  if (!model.spec_text.empty()) follow_pixel_range(trained, spec);
  if (!trained.augmentation_config().has_preprocessing() ||
      !spec.augmentation_config().has_preprocessing()) {
    return;
  }

  if (trained.extensions().tiles() != spec.extensions().tiles()) {
    spec.mutable_extensions()->set_tiles(trained.extensions().tiles());
  }
  tao::Preprocessing& written = *spec.mutable_augmentation_config()->mutable_preprocessing();
  tao::Preprocessing input = trained.augmentation_config().preprocessing();
  set_input_size(input, model.input_size);  // an exported model may have another input size
  // Keep the spec's own values of these fields, which do not affect resizing or cropping.
  input.set_output_image_channel(written.output_image_channel());
  input.set_min_bbox_width(written.min_bbox_width());
  input.set_min_bbox_height(written.min_bbox_height());
  if (google::protobuf::util::MessageDifferencer::Equals(input, written)) return;
  log::info(
      "Images are fitted to the model's {}x{} as in its training, not by the spec's preprocessing. "
      "Only --set changes that",
      model.input_size.width, model.input_size.height);
  written = input;
}

void set_input_size(tao::Preprocessing& input, Size size) {
  input.set_output_image_width(size.width);
  input.set_output_image_height(size.height);
  if (input.crop_right() == 0) return;
  input.set_crop_right(input.crop_left() + size.width);
  input.set_crop_bottom(input.crop_top() + size.height);
}

}  // namespace dnv2::spec
