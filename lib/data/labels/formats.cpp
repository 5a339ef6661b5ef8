#include "data/labels/formats.h"

#include <algorithm>
#include <array>

#include "base/paths.h"
#include "data/labels/coco.h"
#include "data/labels/cvat.h"
#include "data/labels/kitti_labels.h"
#include "data/labels/label_studio.h"
#include "data/labels/labelme.h"
#include "data/labels/voc.h"

namespace dnv2::data {

std::span<const LabelFormat> label_formats() {
  using enum Unlabelled;
  static constexpr auto kFormats = std::to_array<LabelFormat>({
      {.name = "kitti", .extension = ".txt", .read = read_kitti_image, .unlabelled = kError},
      {.name = "coco", .extension = ".json", .read_all = read_coco_file, .marker = "\"file_name\""},
      {.name = "voc", .extension = ".xml", .read = read_voc_image, .unlabelled = kLeftOut},
      {.name = "cvat", .extension = ".xml", .read_all = read_cvat_file, .marker = "<annotations>"},
      {.name = "labelme", .extension = ".json", .read = read_labelme_image, .unlabelled = kLeftOut},
      {.name = "label_studio",
       .extension = ".json",
       .read_all = read_label_studio_file,
       .marker = "\"original_width\""},
      {.name = "yolo",
       .extension = ".txt",
       .numbers_classes = true,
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

std::optional<AnnotatedFrame> try_label_file(const LabelFormat& format,
                                             const std::filesystem::path& file) {
  if (std::error_code ignored;
      !format.read || format.extension != lower_extension(file) || !exists(file, ignored))
    return {};
  constexpr Size kAnyLargeImage{9999, 9999};
  LabelDiagnostics diagnostics;
  AnnotatedFrame frame;
  diagnostics.attempt(
      {file}, [&] { frame = format.read({file, file, {kAnyLargeImage}, {}}, diagnostics); });
  if (frame.objects.empty() || !diagnostics.errors().empty()) return {};
  return frame;
}

}  // namespace dnv2::data
