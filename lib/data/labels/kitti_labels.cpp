#include "data/labels/kitti_labels.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include "base/error.h"
#include "data/labels/label_text.h"

namespace dnv2::data {
namespace {

constexpr std::size_t kKittiFields = 15;
constexpr std::size_t kOcclusionField = 2;

// A KITTI line's numbers, by field. Index 0, the class, is unused; the last is the optional score.
using KittiNumbers = std::array<double, kKittiFields + 1>;

KittiNumbers parse_kitti_numbers(Fields fields) {
  if (fields.size() != kKittiFields && fields.size() != kKittiFields + 1) {
    throw InputError(
        "{} fields found, {} expected: CLASS 0 0 0 LEFT TOP RIGHT BOTTOM 0 0 0 0 0 0 0{}",
        fields.size(), kKittiFields, punctuation_hint(fields));
  }
  KittiNumbers numbers{};
  for (std::size_t i = 1; i < fields.size(); ++i) numbers[i] = number_field(fields, i);
  if (!(std::abs(numbers[kOcclusionField]) < 1e18)) {
    throw InputError("the occlusion, {}, does not fit an integer", numbers[kOcclusionField]);
  }
  return numbers;
}

// Returns how many fields the class name takes up. A name may have spaces, so the numbers are
// counted from the end of the line: 15 with a score, and otherwise 14.
std::size_t words_in_name(Fields fields, bool is_detection) {
  if (fields.size() <= kKittiFields) return 1;
  const std::size_t beside_score = fields.size() - kKittiFields;
  const bool may_have_score = parse_number(fields[beside_score]).has_value();
  if (!punctuation_hint(fields.subspan(1)).empty()) return 1;
  // Too many numbers after a one-word name are a mistake, and not part of the name.
  const auto is_number = [](std::string_view field) { return parse_number(field).has_value(); };
  if (!is_detection && std::ranges::all_of(fields.subspan(1), is_number)) return 1;
  return may_have_score ? beside_score : beside_score + 1;
}

void add_kitti_fields(const KittiNumbers& numbers, Object& object) {
  object.truncation = static_cast<float>(numbers[1]);
  object.occlusion = static_cast<std::int64_t>(numbers[kOcclusionField]);
  object.observation_angle = static_cast<float>(numbers[3]);
  std::copy_n(numbers.begin() + 8, object.world_box.size(), object.world_box.begin());
}

struct KittiLine {
  Location where;
  std::size_t index = 0;  // the line's index among the file's valid lines
  std::string name;
  KittiNumbers numbers{};
  bool has_score = false;
};

// Returns the valid lines of a KITTI file, and reports the others to `diagnostics`.
std::vector<KittiLine> read_kitti_lines(const std::filesystem::path& path, bool is_detection,
                                        LabelDiagnostics& diagnostics) {
  std::vector<KittiLine> lines;
  for_each_box_line(path, diagnostics, [&](const Location& where, Fields fields) {
    const std::size_t words = words_in_name(fields, is_detection);
    const Fields from_last_word = fields.subspan(words - 1);
    const KittiNumbers numbers = parse_kitti_numbers(from_last_word);
    const std::string name = class_name(fmt::to_string(fmt::join(fields.first(words), " ")));
    lines.push_back({where, lines.size(), name, numbers, from_last_word.size() > kKittiFields});
  });
  return lines;
}

}  // namespace

std::vector<Object> read_kitti_labels(const std::filesystem::path& path, std::optional<Size> image,
                                      LabelDiagnostics& diagnostics) {
  std::vector<Object> objects;
  for (const auto& [where, index, name, numbers, has_score] :
       read_kitti_lines(path, /*is_detection=*/false, diagnostics)) {
    if (has_score && numbers.back() != 1) {  // CVAT gives every label a score of 1
      diagnostics.warn_once(where, "the 16th field is taken for a score and ignored");
    }
    const LabelDiagnostics::Corners corners{numbers[4], numbers[5], numbers[6], numbers[7]};
    const std::string key = fmt::format("{}_{}", where.file, index);
    std::optional<Object> object = diagnostics.accept(name, corners, image, where, key);
    if (!object) continue;
    add_kitti_fields(numbers, *object);
    if (has_score) object->score = static_cast<float>(numbers.back());
    objects.push_back(std::move(*object));
  }
  return objects;
}

std::vector<Object> read_kitti_frame(const std::filesystem::path& image, std::optional<Size> size,
                                     const std::filesystem::path& labels,
                                     LabelDiagnostics& diagnostics) {
  if (std::error_code failure; !std::filesystem::exists(labels, failure) && !failure) {
    diagnostics.error(
        {image},
        fmt::format("there is no label file {}; an empty one marks an image without objects",
                    labels.string()));
    return {};
  }
  std::vector<Object> objects;
  diagnostics.attempt({labels}, [&] { objects = read_kitti_labels(labels, size, diagnostics); });
  return objects;
}

std::vector<ScoredObject> read_kitti_detections(const std::filesystem::path& path,
                                                LabelDiagnostics& diagnostics) {
  std::vector<ScoredObject> objects;
  for (const KittiLine& line : read_kitti_lines(path, /*is_detection=*/true, diagnostics)) {
    const auto field = [&](std::size_t i) { return static_cast<float>(line.numbers[i]); };
    const ScoredObject object{line.name, {field(4), field(5), field(6), field(7)}, field(15)};
    if (!line.has_score) {
      diagnostics.error(line.where,
                        "15 fields found, 16 expected: a detection ends with its score");
    } else if (!std::isfinite(object.box.width() + object.box.height() + object.score)) {
      diagnostics.error(line.where, "the box or the score is not a finite number");
    } else {
      objects.push_back(object);
    }
  }
  return objects;
}

// KITTI labels give no image size. Their boxes are assumed to be drawn on the image after EXIF
// rotation, unless they fit only the image as stored.
AnnotatedFrame read_kitti_image(const LabelledImage& pair, LabelDiagnostics& diagnostics) {
  const Size upright = pair.info.upright_size();
  std::vector<Object> objects = read_kitti_frame(pair.image, upright, pair.labels, diagnostics);
  const auto all_fit = [&](Size size) {
    return std::ranges::all_of(objects, [&](const Object& object) {
      return object.box.x2 <= size.width + 1 && object.box.y2 <= size.height + 1;
    });
  };
  const Size drawn_on = !all_fit(upright) && all_fit(pair.info.size) ? pair.info.size : upright;
  return {.size = drawn_on, .objects = std::move(objects)};
}

}  // namespace dnv2::data
