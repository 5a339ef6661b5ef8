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
  std::string name;  // the class name without spaces; records hold it in lower case
  Box box;
  float truncation = 0;
  std::int64_t occlusion = 0;
  float observation_angle = 0;
  std::array<float, 7> world_box{};  // KITTI's 3D box: height, width, length, x, y, z, rotation
  Ignored ignored = Ignored::kNo;
  std::optional<float> score;  // present if the box is a detector's output; records omit it
  std::string spelling;        // the class name as the labels have it; records omit it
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

// The contents of a label file that lists many images. Each frame's id and extension are those of
// the image's name in the file, and its size is empty if the file gives none.
struct LabelList {
  std::vector<AnnotatedFrame> frames;
  std::vector<std::string> classes;  // the classes that the file declares, in its order
  std::map<std::string, std::uint32_t> category_ids;  // COCO's id of each class, by its name

  // Appends a frame for the image with this path or URL.
  AnnotatedFrame& add_image(const std::string& name);
};

// Returns a frame's id with its extension, if it has one.
std::string image_name(const AnnotatedFrame& frame);

struct Fold {
  std::vector<AnnotatedFrame> frames;
  int shard_count = 0;  // the number of shards; 0 writes one file with no shard suffix
};

struct Annotations {
  std::vector<Fold> folds;
  int declared_fold_count = 0;  // the fold count in shard names; includes empty folds
  // Only folder_config fills in the rest. These are the classes that the dataset declares, in
  // order.
  std::vector<std::string> classes;
  std::map<std::string, std::uint32_t> category_ids;  // see LabelList
  // The reason why each file that was looked at, but not used, is left out, by its path.
  std::map<std::string, std::string> left_out;
};

// Collects errors in label files, and makes the checks of a box that every label format needs.
class LabelDiagnostics : public Diagnostics {
 public:
  using Corners = std::array<double, 4>;  // a box as x1, y1, x2, y2
  using SkippedBoxes = std::map<std::string, std::array<int, 4>>;

  void too_many_boxes(Location where);

  // Validates a box and its class name, and returns the object if it is usable. A box without area
  // is recorded in skipped_boxes() under `key`. Throws InputError if the name is invalid.
  std::optional<Object> accept(std::string_view spelling, const Corners& corners,
                               std::optional<Size> image, const Location& where,
                               const std::string& key);
  // Appends the object to a frame if accept() takes it, and returns it there, or else null. Throws
  // InputError if the frame already has as many boxes as the limit allows.
  Object* add_object(AnnotatedFrame& frame, std::string_view spelling, const Corners& corners,
                     const Location& where);
  const SkippedBoxes& skipped_boxes() const { return skipped_boxes_; }

 private:
  SkippedBoxes skipped_boxes_;
};

}  // namespace dnv2::data
