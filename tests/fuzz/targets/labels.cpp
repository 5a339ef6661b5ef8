// Fuzzes the label readers. An input's first byte selects its format: '{' COCO, '<' VOC, '#' YOLO's
// YAML, and a digit YOLO's labels. Any other input is read as KITTI labels, then as class names.

#include <cctype>

#include "base/files.h"
#include "base/log.h"
#include "data/labels/coco.h"
#include "data/labels/kitti_labels.h"
#include "data/labels/voc.h"
#include "data/labels/yolo.h"
#include "data/records/example.h"
#include "fuzz/targets/targets.h"
#include "support/test_files.h"

namespace dnv2::fuzz {
namespace {

constexpr Size kLabelledImage{640, 480};

std::vector<data::AnnotatedFrame> read_frames(std::string_view input,
                                              data::LabelDiagnostics& diagnostics) {
  const auto file = scratch_file(input.starts_with('#') ? "data.yaml" : "labels", input);
  if (input.starts_with('{')) return read_coco_file(file, diagnostics);
  const auto read = [&](auto reader, const std::filesystem::path& labels,
                        const data::ClassList& classes) {
    return reader({.labels = labels, .info = {kLabelledImage}, .classes = classes}, diagnostics);
  };
  if (input.starts_with('<')) return {read(data::read_voc_image, file, {})};

  data::AnnotatedFrame frame{.size = kLabelledImage};
  if (input.starts_with('#')) {
    frame = read(data::read_yolo_image, scratch_file("labels", "0 0.5 0.5 0.1 0.1"),
                 data::read_yolo_description(file));
  } else if (!input.empty() && std::isdigit(static_cast<unsigned char>(input[0])) != 0) {
    frame = read(data::read_yolo_image, file, {});
  } else {
    frame.objects = read_kitti_labels(file, kLabelledImage, diagnostics);
    data::LabelDiagnostics ignored;
    read_kitti_detections(file, ignored);
    data::read_yolo_description(file);
  }
  return {frame};
}

void read_labels(std::string_view input) {
  const log::Capture unseen;
  data::LabelDiagnostics diagnostics;
  const std::vector<data::AnnotatedFrame> frames = read_frames(input, diagnostics);
  diagnostics.report();
  for (const data::AnnotatedFrame& frame : frames) {
    require(accepts(records_target(), encode_example(frame)), "labels make a sound record");
  }
}

std::vector<std::string> label_seeds() {
  return {
      read_file(test::data_path("vectors/convert/coco_data/train.json")),
      "car 0.5 1 -1.5 10 20 110.5 90 1.5 1.6 3.9 2 1.7 14 -1.6\r\n",
      "fût 0 0 0 600 400 700 500 0 0 0 0 0 0 0 0.9\n",
      "0 0.5 0.5 0.25 0.125\n1 0.1 0.1 0.9 0.2 0.5 0.8\n2 0.5 0.5 0.1 0.1 0.9\n",
      "# A list\ntrain: [a, b]\nval: c\nnc: 2\nnames: [crate, 'drum']\n",
      "# A map\nkpt_shape: [17, 3]\ntest: &t a\nvalidation: *t\nnames:\n  0: crate\n  3: drum\n",
      R"(<?xml version="1.0" encoding="UTF-8"?>
<annotation><size><width>64</width><height>48</height></size>
<object><name>a &amp; b</name><difficult>1</difficult>
<bndbox><xmin>1</xmin><ymin>2.5</ymin><xmax>30</xmax><ymax>40</ymax></bndbox></object>
</annotation>)"};
}

}  // namespace

Target labels_target() { return {"labels", read_labels, label_seeds}; }

}  // namespace dnv2::fuzz
