// Fuzzes the label readers. An input's first byte selects its format: '{' COCO or LabelMe, '['
// Label Studio, '<' VOC or CVAT, '#' YOLO's YAML, and a digit YOLO's labels. Any other input is
// read as KITTI labels, then as class names.

#include <cctype>

#include "base/files.h"
#include "base/log.h"
#include "data/labels/coco.h"
#include "data/labels/cvat.h"
#include "data/labels/kitti_labels.h"
#include "data/labels/label_studio.h"
#include "data/labels/labelme.h"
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
  if (input.starts_with('[')) return read_label_studio_file(file, diagnostics).frames;
  if (input.find("<annotations>") != std::string::npos)
    return read_cvat_file(file, diagnostics).frames;
  const bool is_labelme = input.find("\"shapes\"") != std::string::npos;
  if (input.starts_with('{') && !is_labelme) return read_coco_file(file, diagnostics).frames;
  const auto read = [&](auto reader, const std::filesystem::path& labels,
                        const data::ClassList& classes) {
    return reader({.labels = labels, .info = {kLabelledImage}, .classes = classes}, diagnostics);
  };
  if (is_labelme) return {read(data::read_labelme_image, file, {})};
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
  std::vector<data::AnnotatedFrame> frames = read_frames(input, diagnostics);
  diagnostics.report();
  for (data::AnnotatedFrame& frame : frames) {
    if (frame.size.area() == 0) frame.size = kLabelledImage;  // as folder_config would read it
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
</annotation>)",
      R"(<annotations><meta><job><labels><label><name>a b</name></label></labels></job></meta>
<image name="x/1.png" width="64" height="48"><box label="a b" xtl="1" ytl="2" xbr="30" ybr="40" rotation="10"/>
<polygon label="a b" points="1,2;30,4;9,40"/><ellipse label="c" cx="20" cy="20" rx="9" ry="5"/>
<mask label="c" left="1" top="2" width="9" height="9"/><tag label="day"/></image>
<track label="c"><box frame="3" outside="0" xtl="1" ytl="2" xbr="30" ybr="40"/></track></annotations>)",
      R"({"imagePath": "../1.png", "imageWidth": 64, "imageHeight": 48, "shapes": [
{"label": "a", "shape_type": "rectangle", "points": [[30, 2], [1, 40]], "score": 0.5},
{"label": "b", "shape_type": "circle", "points": [[20, 20], [25, 20]]}]})",
      R"([{"data": {"image": "/data/local-files/?d=a%20b.png"}, "annotations": [{"result": [
{"original_width": 64, "original_height": 48, "value": {"x": 5, "y": 5, "width": 50, "height": 40, "rotation": 20, "rectanglelabels": ["a"]}},
{"original_width": 64, "original_height": 48, "value": {"points": [[1, 1], [50, 9], [9, 70]], "polygonlabels": ["b"]}}]}]},
{"annotation_id": 1, "image": "2.png", "label": [{"x": 50, "y": 50, "radiusX": 9, "radiusY": 20, "ellipselabels": ["a"], "original_width": 64, "original_height": 48}]}])"};
}

}  // namespace

Target labels_target() { return {"labels", read_labels, label_seeds}; }

}  // namespace dnv2::fuzz
