#include "data/labels/yolo.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "data/labels/label_text.h"
#include "data/labels/shapes.h"

namespace dnv2::data {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxDescriptionBytes = kMebibyte;
constexpr std::size_t kYoloBoxFields = 5;
constexpr std::size_t kYoloTriangleFields = 7;

void add_yolo_name(YoloDescription& description, int number, std::string_view name,
                   const Location& where) {
  try {
    if (name.starts_with("“") || name.starts_with("‘")) {
      throw InputError("typographic quotes; use straight ones (\")");
    }
    if (!description.names.emplace(number, class_name(name)).second) {
      throw InputError("another class has the number {}", number);
    }
  } catch (const InputError& failure) {
    throw InputError(where, "{}", failure.what());
  }
}

std::vector<std::string> yaml_paths(const YAML::Node& node) {
  if (!node || node.IsNull()) return {};
  if (node.IsSequence()) return node.as<std::vector<std::string>>();
  return {node.as<std::string>()};
}

YoloDescription parse_yolo_yaml(const YAML::Node& file, const fs::path& path) {
  if (!file.IsMap() || !file["names"] || file["names"].size() == 0) {
    throw InputError(Location{path}, "expected a list of classes, as in names: [crate, drum]");
  }
  YoloDescription description{.folder = file["path"].as<std::string>(""),
                              .train = yaml_paths(file["train"]),
                              .validation = yaml_paths(file[file["val"] ? "val" : "validation"]),
                              .test = yaml_paths(file["test"])};
  description.has_keypoints = file["kpt_shape"].IsDefined();
  const YAML::Node names = file["names"];
  int count = 0;
  for (const auto& entry : names) {
    const YAML::Node name = names.IsMap() ? entry.second : YAML::Node(entry);
    add_yolo_name(description, names.IsMap() ? entry.first.as<int>() : count, name.Scalar(),
                  {path, name.Mark().line + 1});
    ++count;
  }
  if (file["nc"] && file["nc"].as<int>() != count) {
    throw InputError("{}:{}: nc is {}, but names lists {}", path.string(),
                     file["nc"].Mark().line + 1, file["nc"].Scalar(), count);
  }
  return description;
}

std::string yolo_class(Fields fields, const ClassList& description) {
  const double number = number_field(fields, 0);
  if (!(number >= 0 && number < 1e9) || number != std::floor(number)) {
    throw InputError("the class is {}, but classes are counted 0, 1, 2, ...", number);
  }
  if (description.names.empty()) return fmt::format("class_{}", static_cast<int>(number));
  const auto found = description.names.find(static_cast<int>(number));
  if (found == description.names.end()) {
    throw InputError("class {} has no name; class_names_file names {} classes, from {} to {}",
                     number, description.names.size(), description.names.begin()->first,
                     description.names.rbegin()->first);
  }
  return found->second;
}

double fraction_field(Fields fields, std::size_t index) {
  constexpr double kLargest = 1.5;  // a coordinate may exceed 1, as a box may overhang its image
  const double value = number_field(fields, index);
  if (std::abs(value) <= kLargest) return value;
  throw InputError("field {} is {}, but YOLO's coordinates are fractions of the image, from 0 to 1",
                   index + 1, value);
}

Corners centred_box(Fields fields) {
  const double x = fraction_field(fields, 1);
  const double y = fraction_field(fields, 2);
  const double width = fraction_field(fields, 3);
  const double height = fraction_field(fields, 4);
  return {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
}

Corners polygon_bounds(Fields fields) {
  std::vector<Point> points;
  for (std::size_t i = 1; i < fields.size(); i += 2) {
    points.push_back({fraction_field(fields, i), fraction_field(fields, i + 1)});
  }
  return bounds_of(points);
}

Corners yolo_fractions(Fields fields, bool has_keypoints) {
  const std::size_t count = fields.size();
  if (count >= kYoloBoxFields && (count < kYoloTriangleFields || has_keypoints)) {
    return centred_box(fields);
  }
  if (count >= kYoloTriangleFields && count % 2 == 1) return polygon_bounds(fields);
  throw InputError(
      "{} fields found, {} expected: CLASS X Y WIDTH HEIGHT, or else CLASS and a "
      "polygon's X Y pairs{}",
      count, kYoloBoxFields, punctuation_hint(fields));
}

// Scales a box to pixels, rounded to 0.01 so that six-decimal fractions give whole pixels back.
Corners to_pixels(const Corners& fractions, Size image) {
  const auto scale = [](double fraction, int side) {
    return std::round(fraction * side * 100) / 100;
  };
  return {scale(fractions[0], image.width), scale(fractions[1], image.height),
          scale(fractions[2], image.width), scale(fractions[3], image.height)};
}

}  // namespace

bool has_yaml_extension(const fs::path& path) {
  const std::string extension = lower_extension(path);
  return extension == ".yaml" || extension == ".yml";
}

YoloDescription read_yolo_description(const fs::path& path) {
  if (has_yaml_extension(path)) {
    try {
      return parse_yolo_yaml(YAML::Load(read_file(path, kMaxDescriptionBytes)), path);
    } catch (const YAML::Exception& failure) {
      throw InputError(Location{path, failure.mark.line + 1}, "not valid as YOLO's YAML: {}",
                       failure.msg);
    }
  }
  YoloDescription description;
  for_each_line(path, kMaxDescriptionBytes, [&](const Location& where, std::string_view name) {
    add_yolo_name(description, where.line - 1, name, where);
  });
  if (description.names.empty()) throw InputError(Location{path}, "it names no class");
  return description;
}

bool is_yolo_description(const fs::path& path) {
  if (!has_yaml_extension(path)) return false;
  try {
    const YAML::Node file = YAML::Load(read_file(path));
    return file.IsMap() && file["names"];
  } catch (const YAML::Exception&) {
    return true;
  }
}

AnnotatedFrame read_yolo_image(const LabelledImage& pair, LabelDiagnostics& diagnostics) {
  const Size image = pair.info.upright_size();
  std::vector<Object> objects;
  std::size_t index = 0;
  for_each_box_line(pair.labels, diagnostics, [&](const Location& where, Fields fields) {
    const std::string key = fmt::format("{}_{}", where.file, index++);
    const Corners corners = to_pixels(yolo_fractions(fields, pair.classes.has_keypoints), image);
    const std::string name = yolo_class(fields, pair.classes);
    if (fields.size() == kYoloBoxFields + 1) {
      diagnostics.warn_once(where, "the 6th field is taken for a score and ignored");
    }
    std::optional<Object> object = diagnostics.accept(name, corners, image, where, key);
    if (!object) return;
    if (fields.size() == kYoloBoxFields + 1) object->score = parse_number(fields.back());
    objects.push_back(std::move(*object));
  });
  return {.size = image, .objects = std::move(objects)};
}

}  // namespace dnv2::data
