// Compares warp matrices, boxes and pixels with TAO's, given the random numbers that TAO drew.

#include <gmock/gmock.h>

#include <map>

#include "compute/backend_cpu/cpu_backend.h"
#include "data/loader/augmentation.h"
#include "data/loader/boxes.h"
#include "image/image.h"
#include "support/encoded_images.h"
#include "support/test_files.h"

namespace dnv2::loader {
namespace {

using Json = nlohmann::json;

const Json& vectors() {
  static const Json file = test::read_json(test::data_path("vectors/augmentation.json"));
  return file;
}

Box box_from(const Json& corners) { return {corners[0], corners[1], corners[2], corners[3]}; }

spec::Augmentation augmentation_from(const Json& config) {
  const Json& fields = config["preprocessing"];
  return {.preprocessing = {.output_size = {fields["output_image_width"],
                                            fields["output_image_height"]},
                            .channels = fields["output_image_channel"],
                            .auto_resize = fields.value("enable_auto_resize", false),
                            .crop_left = fields.value("crop_left", 0),
                            .crop_top = fields.value("crop_top", 0),
                            .scale_width = fields.value("scale_width", 1.0F),
                            .scale_height = fields.value("scale_height", 1.0F),
                            .min_bbox_width = fields.value("min_bbox_width", 0.0F),
                            .min_bbox_height = fields.value("min_bbox_height", 0.0F)},
          .color = {.contrast_center = config["color_augmentation"].value("contrast_center", 0.F)}};
}

Draws draws_from(const Json& draws) {
  if (draws.is_null()) return {};
  return {.rotation = draws["theta"],
          .zoom = draws["zoom"],
          .zoom_origin_x = draws["zoom_ox"],
          .zoom_origin_y = draws["zoom_oy"],
          .translate_x = draws["tx"],
          .translate_y = draws["ty"],
          .hflip = draws["hflip"],
          .contrast = draws["contrast"],
          .hue = draws["hue_deg"],
          .saturation = draws["saturation"],
          .brightness = draws["brightness"]};
}

// Returns the expected boxes for cases that TAO gets wrong: the source box's corners, mapped
// through the inverse of TAO's own matrix, then clipped.
const std::map<std::string, std::vector<Box>>& corrected_boxes() {
  static const std::map<std::string, std::vector<Box>> boxes{
      // This case's min_bbox_width and min_bbox_height are 7, and no clipped box is that large.
      {"eval_default_crop", {}},
      // Boxes are clipped to the input, not to the crop window's position in the source image.
      {"eval_crop_offset", {{0, 0, 5, 5.25}, {4, 4, 10.5, 8}, {9, 7, 16, 16}, {13, 0, 16, 3}}},
      // A rotated box is the bounding box of all four corners.
      {"rotate",
       {{2.8355, 0.3798, 10.515, 7.5089},
        {7.525, 6.0572, 14.789, 11.4864},
        {10.4821, 10.1588, 16, 16}}},
      {"everything",
       {{5.9896, 0, 14.1706, 4.4847}, {0, 1.6316, 7.2911, 7.0139}, {0, 4.332, 1.1652, 15.6641}}}};
  return boxes;
}

class AugmentationVectors : public testing::TestWithParam<int> {
 protected:
  const Json& want = vectors()["cases"][GetParam()];
  const Json& image = vectors()["images"][want["image"]];
  const data::Frame frame{.size = {image["width"], image["height"]}};
  const spec::Augmentation augmentation = augmentation_from(want["config"]);
  const spec::Preprocessing& preprocessing = augmentation.preprocessing;
  const device::ImageWarp warp = make_warp(
      augmentation, frame.size, canvas_size(preprocessing, {&frame, 1}), draws_from(want["draws"]));
};

TEST_P(AugmentationVectors, Matrices) {
  const auto expect_near = [](const auto& matrix, const Json& rows) {
    for (std::size_t row = 0; row < matrix.size(); ++row) {
      for (std::size_t i = 0; i < matrix[row].size(); ++i) {
        EXPECT_NEAR(matrix[row][i], rows[row][i].get<double>(), 1e-5) << row << "," << i;
      }
    }
  };
  expect_near(warp.to_canvas, want["spatial_matrix"]);
  expect_near(warp.color, want["colour_matrix"]);
}

TEST_P(AugmentationVectors, Boxes) {
  // TAO keeps the parts of boxes that lie outside the input.
  std::vector<Box> expected;
  for (const Json& corners : want["out_boxes"]) {
    const Box box = box_from(corners).clipped_to(preprocessing.output_size);
    if (box.width() >= 1 && box.height() >= 1) expected.push_back(box);
  }
  if (corrected_boxes().contains(want["name"])) expected = corrected_boxes().at(want["name"]);

  std::vector<LabelledBox> source;
  for (const Json& corners : vectors()["boxes"]) source.push_back({0, box_from(corners)});
  const std::vector<LabelledBox> got = network_labels(preprocessing, warp, source);
  ASSERT_EQ(got.size(), expected.size());
  for (std::size_t i = 0; i < got.size(); ++i) {
    for (const auto corner : {&Box::x1, &Box::y1, &Box::x2, &Box::y2}) {
      EXPECT_NEAR(got[i].box.*corner, expected[i].*corner, 1e-3) << "box " << i;
    }
  }
}

TEST_P(AugmentationVectors, Pixels) {
  const int channels = preprocessing.channels;
  const test::TempFolder folder;
  test::Pixels stored(frame.size.area() * channels);
  image::decode_image(folder.write("a.png", test::encode_rgb(".png", frame.size, image["rgb"])),
                      frame.size, channels, stored);

  const auto backend = backend_cpu::create_backend({});
  const auto [width, height] = preprocessing.output_size;
  const device::Shape shape{1, height, width, backend->image_channels(channels)};
  const device::Buffer output = backend->allocate(shape.elements() * sizeof(float));
  backend->prepare(device::Warp{stored.data(), channels, &warp, {output.data(), shape}})();
  backend->synchronize();

  for (int channel = 0; channel < channels; ++channel) {
    for (int pixel = 0; pixel < shape.pixels(); ++pixel) {
      ASSERT_NEAR(output.data<float>()[pixel * shape.channels + channel],
                  want["out_image"][channel][pixel].get<double>(), channels == 1 ? 5e-3 : 2e-3)
          << "channel " << channel << ", pixel " << pixel;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Cases, AugmentationVectors,
                         testing::Range(0, static_cast<int>(vectors()["cases"].size())),
                         [](const auto& instance) -> std::string {
                           return vectors()["cases"][instance.param]["name"];
                         });

}  // namespace
}  // namespace dnv2::loader
