#include "data/records/example.h"

#include <google/protobuf/arena.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "data/labels/limits.h"
#include "image/image.h"
#include "model/io/bounded_message.h"
#include "tensorflow/example.pb.h"

namespace dnv2::data {
namespace {

using tensorflow::Example;
using tensorflow::Feature;

constexpr std::string_view kIdKey = "frame/id";
// TAO's records have no extension or orientation feature.
constexpr std::string_view kExtensionKey = "frame/extension";
constexpr std::string_view kOrientationKey = "frame/orientation";
constexpr std::string_view kWidthKey = "frame/width";
constexpr std::string_view kHeightKey = "frame/height";
constexpr std::string_view kClassKey = "target/object_class";
// The feature of ignored boxes is not TAO's, and only a frame that has such a box gets it. Each
// value is an index into kIgnoredCodes.
constexpr std::string_view kIgnoredKey = "target/ignored";
constexpr std::array kIgnoredCodes = {Ignored::kNo, Ignored::kDifficult, Ignored::kCrowd};
constexpr std::array<std::pair<std::string_view, float Box::*>, 4> kCornerKeys{
    {{"target/coordinates_x1", &Box::x1},
     {"target/coordinates_y1", &Box::y1},
     {"target/coordinates_x2", &Box::x2},
     {"target/coordinates_y2", &Box::y2}}};
constexpr std::array<std::string_view, 7> kWorldBoxKeys{
    "target/world_bbox_h", "target/world_bbox_w", "target/world_bbox_l",    "target/world_bbox_x",
    "target/world_bbox_y", "target/world_bbox_z", "target/world_bbox_rot_y"};
constexpr std::string_view kVertexOwnerKey = "target/coordinates/index";

Feature& add_feature(Example& example, std::string_view key) {
  tensorflow::NamedFeature& entry = *example.mutable_features()->add_feature();
  entry.set_key(key);
  return *entry.mutable_value();
}

// Returns the feature with this key, or an empty feature if there is none.
const Feature& find_feature(const Example& example, std::string_view key) {
  for (const tensorflow::NamedFeature& entry : example.features().feature()) {
    if (entry.key() == key) return entry.value();
  }
  return Feature::default_instance();
}

const auto& only_value(const auto& list, std::string_view key) {
  if (list.value_size() != 1) {
    throw InputError("has no usable feature \"{}\"; make the records with dataset_convert", key);
  }
  return list.value()[0];
}

std::span<const float> find_coordinates(const Example& example, std::string_view key,
                                        std::size_t count) {
  const auto& values = find_feature(example, key).float_list().value();
  if (std::cmp_not_equal(values.size(), count)) {
    throw InputError("has {} floats in \"{}\", where {} are expected", values.size(), key, count);
  }
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    throw InputError("has a value in \"{}\" that is not finite", key);
  }
  return {values.data(), count};
}

void read_corners(const Example& example, std::span<Object> objects) {
  for (const auto& [key, corner] : kCornerKeys) {
    const std::span<const float> values = find_coordinates(example, key, objects.size());
    for (std::size_t i = 0; i < objects.size(); ++i) objects[i].box.*corner = values[i];
  }
}

void read_polygon_bounds(const Example& example, std::span<Object> objects) {
  const auto& owners = find_feature(example, kVertexOwnerKey).int64_list().value();
  const auto xs = find_coordinates(example, "target/coordinates/x", owners.size());
  const auto ys = find_coordinates(example, "target/coordinates/y", owners.size());
  std::vector<bool> has_vertex(objects.size());
  for (int i = 0; i < owners.size(); ++i) {
    if (owners[i] < 0 || owners[i] >= std::ssize(objects)) {
      throw InputError("has {} in \"{}\", but {} objects", owners[i], kVertexOwnerKey,
                       objects.size());
    }
    Box& box = objects[owners[i]].box;
    if (!has_vertex[owners[i]]) box = {xs[i], ys[i], xs[i], ys[i]};
    has_vertex[owners[i]] = true;
    box = {std::min(box.x1, xs[i]), std::min(box.y1, ys[i]), std::max(box.x2, xs[i]),
           std::max(box.y2, ys[i])};
  }
}

void add_ignored(Example& example, std::span<const Object> objects) {
  const auto is_ignored = [](const Object& object) { return object.ignored != Ignored::kNo; };
  if (std::ranges::none_of(objects, is_ignored)) return;
  auto& codes = *add_feature(example, kIgnoredKey).mutable_int64_list();
  for (const Object& object : objects) {
    codes.add_value(std::ranges::find(kIgnoredCodes, object.ignored) - kIgnoredCodes.begin());
  }
}

void read_ignored(const Example& example, std::span<Object> objects) {
  const auto& codes = find_feature(example, kIgnoredKey).int64_list().value();
  if (!codes.empty() && std::cmp_not_equal(codes.size(), objects.size())) {
    throw InputError("has {} values in \"{}\", where {} are expected", codes.size(), kIgnoredKey,
                     objects.size());
  }
  for (int i = 0; i < codes.size(); ++i) {
    if (codes[i] < 0 || codes[i] >= std::ssize(kIgnoredCodes)) {
      throw InputError("has {} in \"{}\", where 0, 1 or 2 is expected; run dataset_convert again",
                       codes[i], kIgnoredKey);
    }
    objects[i].ignored = kIgnoredCodes.at(codes[i]);
  }
}

Size read_recorded_size(const Example& example) {
  const auto width = only_value(find_feature(example, kWidthKey).int64_list(), kWidthKey);
  const auto height = only_value(find_feature(example, kHeightKey).int64_list(), kHeightKey);
  if (!image::is_valid_image_size(width, height)) {
    throw InputError("has the size {}x{}, which is not between 1 pixel and {} megapixels", width,
                     height, image::kMaxImageMegapixels);
  }
  return {static_cast<int>(width), static_cast<int>(height)};
}

}  // namespace

std::string encode_example(const AnnotatedFrame& frame) {
  google::protobuf::Arena arena;
  Example& example = *google::protobuf::Arena::Create<Example>(&arena);
  add_feature(example, kIdKey).mutable_bytes_list()->add_value(frame.id);
  if (!frame.extension.empty()) {
    add_feature(example, kExtensionKey).mutable_bytes_list()->add_value(frame.extension);
  }
  if (frame.orientation != 1) {
    add_feature(example, kOrientationKey).mutable_int64_list()->add_value(frame.orientation);
  }
  add_feature(example, kWidthKey).mutable_int64_list()->add_value(frame.size.width);
  add_feature(example, kHeightKey).mutable_int64_list()->add_value(frame.size.height);

  auto& names = *add_feature(example, kClassKey).mutable_bytes_list();
  auto& occlusions = *add_feature(example, "target/occlusion").mutable_int64_list();
  for (const Object& object : frame.objects) {
    names.add_value(ascii_lower(object.name));
    occlusions.add_value(object.occlusion);
  }

  const auto add_floats = [&](std::string_view key, const auto& value_of) {
    auto& list = *add_feature(example, key).mutable_float_list();
    for (const Object& object : frame.objects) list.add_value(value_of(object));
  };
  add_floats("target/truncation", [](const Object& object) { return object.truncation; });
  add_floats("target/observation_angle",
             [](const Object& object) { return object.observation_angle; });
  for (const auto& [key, corner] : kCornerKeys) {
    add_floats(key, [&](const Object& object) { return object.box.*corner; });
  }
  for (std::size_t i = 0; i < kWorldBoxKeys.size(); ++i) {
    add_floats(kWorldBoxKeys[i], [&](const Object& object) { return object.world_box[i]; });
  }
  add_ignored(example, frame.objects);
  return example.SerializeAsString();
}

AnnotatedFrame decode_example(std::string_view payload) {
  // A typical record fits in this block, so parsing it allocates nothing.
  alignas(std::max_align_t) std::array<char, 1 << 14> block;
  google::protobuf::Arena arena(block.data(), block.size());
  Example& example = *google::protobuf::Arena::Create<Example>(&arena);
  if (!model_io::parse_bounded(payload, example)) {
    throw InputError("is not a tf.Example; make the records with dataset_convert");
  }

  AnnotatedFrame frame{.id = only_value(find_feature(example, kIdKey).bytes_list(), kIdKey),
                       .size = read_recorded_size(example)};
  for (const std::string& extension : find_feature(example, kExtensionKey).bytes_list().value()) {
    frame.extension = extension;
  }
  for (const std::int64_t code : find_feature(example, kOrientationKey).int64_list().value()) {
    if (code < 1 || code > 8) throw InputError("has the orientation {}, which EXIF lacks", code);
    frame.orientation = static_cast<int>(code);
  }
  const auto& names = find_feature(example, kClassKey).bytes_list().value();
  if (std::cmp_greater(names.size(), kMaxBoxesPerFrame)) {
    throw InputError("has {} boxes, more than the limit of {} a frame", names.size(),
                     kMaxBoxesPerFrame);
  }
  frame.objects.reserve(names.size());
  for (const std::string& name : names) frame.objects.push_back({.name = name});

  if (find_feature(example, kVertexOwnerKey).int64_list().value().empty()) {
    read_corners(example, frame.objects);
  } else {
    read_polygon_bounds(example, frame.objects);
  }
  read_ignored(example, frame.objects);
  return frame;
}

}  // namespace dnv2::data
