#include "data/labels/formats.h"

#include <algorithm>
#include <array>

#include "data/labels/coco.h"
#include "data/labels/kitti_labels.h"
#include "data/labels/voc.h"

namespace dnv2::data {

std::span<const LabelFormat> label_formats() {
  using enum Unlabelled;
  static constexpr auto kFormats = std::to_array<LabelFormat>({
      {.name = "kitti",
       .extension = ".txt",
       .recognises = is_kitti_file,
       .read = read_kitti_image,
       .unlabelled = kError},
      {.name = "coco",
       .extension = ".json",
       .list_images = list_coco_images,
       .read_all = read_coco_file},
      {.name = "voc",
       .extension = ".xml",
       .recognises = [](const std::filesystem::path&) { return true; },
       .read = read_voc_image,
       .unlabelled = kLeftOut},
      {.name = "yolo",
       .extension = ".txt",
       .numbers_classes = true,
       .recognises = is_yolo_file,
       .read = read_yolo_image,
       .unlabelled = kBackground},
  });
  return kFormats;
}

const LabelFormat& label_format(std::string_view name) {
  const auto format = std::ranges::find(label_formats(), name, &LabelFormat::name);
  if (format == label_formats().end()) throw Error("unknown label format {}", name);
  return *format;
}

}  // namespace dnv2::data
