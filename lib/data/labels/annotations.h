// A labelled dataset in memory, between the reader of a label format and the writer of records.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/diagnostics.h"
#include "base/geometry.h"
#include "image/image.h"

namespace dnv2::data {

// Marks a box that is neither trained on nor scored.
enum class Ignored {
  kNo,
  kDifficult,  // one object that is hard to see, as in Pascal VOC
  kCrowd,      // a region with many objects, as in COCO
};

struct Object {
  std::string name;  // the class name as the labels spell it; records hold it in lower case
  Box box;
  float truncation = 0;
  std::int64_t occlusion = 0;
  float observation_angle = 0;
  std::array<float, 7> world_box{};  // KITTI's 3D box: height, width, length, x, y, z, rotation
  Ignored ignored = Ignored::kNo;
  std::optional<float> score;  // present if the box is a detector's output; records omit it
};

struct AnnotatedFrame {
  std::string id;  // the image's path under the dataset's root, without its extension
  Size size;
  std::vector<Object> objects;
  // The image's extension, without the dot. If empty, the spec's image_extension applies.
  std::string extension;
  int orientation = 1;  // EXIF orientation; `size` and the boxes are of the image as stored
  int scene = -1;  // equal for frames that show the same scene; -1 if unknown. Records omit it.
};

// Applies the frame's EXIF orientation to its size and boxes, to match what the network sees.
AnnotatedFrame upright(AnnotatedFrame frame);

// The contents of a data.yaml or classes.txt, for label formats that give classes by number.
struct ClassList {
  std::map<int, std::string> names;  // if empty, the classes are class_0, class_1, ...
  bool has_keypoints = false;
};

// An image and the file that has its labels.
struct LabelledImage {
  std::filesystem::path image;
  std::filesystem::path labels;
  image::ImageInfo info;
  const ClassList& classes;
};

struct Fold {
  std::vector<AnnotatedFrame> frames;
  int shard_count = 0;  // the number of shards; 0 writes one file with no shard suffix
};

struct Annotations {
  std::vector<Fold> folds;
  int declared_fold_count = 0;  // the fold count in shard names; includes empty folds
};

// Collects errors in label files, and makes the checks of a box that every label format needs.
class LabelDiagnostics : public Diagnostics {
 public:
  using Corners = std::array<double, 4>;  // a box as x1, y1, x2, y2
  using SkippedBoxes = std::map<std::string, std::array<int, 4>>;

  void too_many_boxes(Location where);

  // Validates a box, and returns it if it is usable. A box without area is recorded in
  // skipped_boxes() under `key`.
  std::optional<Box> accept_box(const Corners& corners, std::optional<Size> image,
                                const Location& where, const std::string& key);
  const SkippedBoxes& skipped_boxes() const { return skipped_boxes_; }

 private:
  SkippedBoxes skipped_boxes_;
};

}  // namespace dnv2::data
