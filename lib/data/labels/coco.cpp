#include "data/labels/coco.h"

#include <absl/strings/numbers.h>
#include <nlohmann/json.hpp>

#include <array>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/json_depth.h"
#include "base/paths.h"
#include "data/labels/json_file.h"
#include "data/labels/label_text.h"
#include "data/labels/limits.h"
#include "data/labels/shapes.h"
#include "image/image.h"

namespace dnv2::data {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

// Returns an id as text. Ids are whole numbers in COCO itself, and 4.0 or "4" in some exports.
std::string coco_id(const Json& entry, const char* key) {
  const Json& id = entry.at(key);
  if (id.is_string()) return id;
  if (!id.is_number()) throw InputError("{} must be a number or a string", key);
  return id.is_number_float() ? fmt::format("{}", id.get<double>()) : id.dump();
}

bool has_bbox(const Json& entry) { return entry.contains("bbox") && !entry["bbox"].empty(); }

// Returns an annotation's bbox or, without one, the bounds of its polygons.
Corners coco_box(const Json& entry) {
  if (!has_bbox(entry) && entry.contains("segmentation") && entry["segmentation"].is_array()) {
    std::vector<Point> points;
    for (const Json& polygon : entry["segmentation"]) {
      for (std::size_t i = 0; i + 1 < polygon.size(); i += 2) {
        points.push_back({json_number(polygon.at(i), "a point's x"),
                          json_number(polygon.at(i + 1), "a point's y")});
      }
    }
    return bounds_of(points);
  }
  const Json& bbox = entry.at("bbox");
  if (!bbox.is_array() || bbox.size() != 4) throw InputError("bbox must be [x, y, width, height]");
  const auto number = [&](int index) { return json_number(bbox[index], "a value of bbox"); };
  const Corners box{number(0), number(1), number(0) + number(2), number(1) + number(3)};
  // CVAT gives a rotation as an attribute.
  const bool is_turned = entry.contains("attributes") && entry["attributes"].contains("rotation");
  return turned_bounds(box,
                       is_turned ? json_number(entry["attributes"]["rotation"], "rotation") : 0,
                       centre_of(box));
}

class CocoReader {
 public:
  CocoReader(fs::path path, LabelDiagnostics& diagnostics)
      : path_(std::move(path)), diagnostics_(diagnostics) {}

  LabelList read() && {
    const Json file = parse();
    for (const char* name : {"categories", "images", "annotations"}) {
      if (file.contains(name) && file[name].is_array()) continue;
      diagnostics_.error(
          {path_}, fmt::format("there is no list \"{}\"; is it a COCO annotation file?", name));
      return {};
    }
    if (file["images"].empty()) {
      diagnostics_.error({path_}, "the list \"images\" is empty");
      return {};
    }
    read_list(file, "categories", &CocoReader::read_category);
    // Classes go in the order of their ids, however the file lists them.
    for (const auto& [id, name] : classes_by_id_) list_.classes.push_back(name);
    read_list(file, "images", &CocoReader::read_image);
    read_list(file, "annotations", &CocoReader::read_annotation);
    // Programs that store masks as run lengths mark every object as a crowd.
    if (!has_single_objects_) {
      for (AnnotatedFrame& frame : list_.frames) {
        for (Object& object : frame.objects) object.ignored = Ignored::kNo;
      }
    }
    return std::move(list_);
  }

 private:
  // Parses the file without its masks, which are most of it. Throws if a frame has too many boxes.
  Json parse() const {
    using Event = Json::parse_event_t;
    constexpr int kEntryDepth = 2;
    std::string list;
    // Move each list entry here once parsed: a filtered parse is quadratic in those left in a list.
    std::map<std::string, Json::array_t> entries;
    std::map<std::string, std::size_t> boxes_of_image;
    Json file = read_json_file<Json>(path_, [&](int depth, Event event, Json& value) {
      limit_json_depth(depth, event);
      if (depth == 1 && event == Event::key) list = value;
      if (depth == 0 || event != Event::object_end) return true;
      if (depth != kEntryDepth) return depth == kEntryDepth + 1;  // keeps "attributes"
      if (list == "annotations") {
        const std::string image = value.value("image_id", Json()).dump();
        if (++boxes_of_image[image] > kMaxBoxesPerFrame) {
          throw InputError(
              "image_id {} has more boxes than the limit of {} a frame; tile the image", image,
              kMaxBoxesPerFrame);
        }
      }
      if (has_bbox(value)) value.erase("segmentation");
      entries[list].push_back(std::move(value));
      return false;
    });
    for (auto& [name, objects] : entries) {
      if (file.contains(name)) file[name] = std::move(objects);
    }
    return file;
  }

  void read_list(const Json& file, const char* name,
                 void (CocoReader::*read_entry)(const Json&, const Location&)) {
    for_each_entry(file[name], fmt::format("{}: {}", path_.string(), name), diagnostics_,
                   std::bind_front(read_entry, this));
  }

  void read_category(const Json& entry, const Location& /*where*/) {
    const std::string name = class_name(entry.at("name").get<std::string>());
    const std::string id = coco_id(entry, "id");
    if (categories_.emplace(id, name).first->second != name) {
      throw InputError("another category has the id {}", id);
    }
    classes_by_id_.emplace(entry["id"].is_number() ? entry["id"].get<double>() : 0, name);
    if (std::uint32_t number = 0; absl::SimpleAtoi(id, &number))
      list_.category_ids.emplace(name, number);
  }

  void read_image(const Json& entry, const Location& /*where*/) {
    // The frame is added whatever is wrong with it, so that its annotations raise no more errors.
    const Json name = entry.value("file_name", Json());
    AnnotatedFrame& frame = list_.add_image(name.is_string() ? name.get<std::string>() : "");
    const std::string id = coco_id(entry, "id");
    if (!frame_of_image_.emplace(id, list_.frames.size() - 1).second)
      throw InputError("another image has the id {}", id);
    if (!name.is_string()) throw InputError("it has no file_name");
    frame.size = json_size(entry, "width", "height");
  }

  void read_annotation(const Json& entry, const Location& where) {
    AnnotatedFrame& frame = list_.frames[look_up(frame_of_image_, entry, "image_id")];
    const std::string& name = look_up(categories_, entry, "category_id");
    const std::optional<Size> image = frame.size.area() > 0 ? frame.size : std::optional<Size>();
    const std::string key = entry.contains("id") ? coco_id(entry, "id") : where.file;
    std::optional<Object> object = diagnostics_.accept(name, coco_box(entry), image, where, key);
    if (!object) return;

    // CVAT, which adds "attributes", sets iscrowd on any object that was drawn as a mask.
    const Json crowd = entry.value("iscrowd", Json());
    const bool is_from_cvat =
        entry.contains("attributes") && entry["attributes"].contains("occluded");
    const bool is_crowd = (crowd == 1 || crowd == true || crowd == "1") && !is_from_cvat;
    if (is_crowd) object->ignored = Ignored::kCrowd;
    has_single_objects_ = has_single_objects_ || !is_crowd;
    if (entry.value("score", Json()).is_number()) object->score = entry["score"].get<float>();
    frame.objects.push_back(std::move(*object));
  }

  template <typename Value>
  static const Value& look_up(const std::map<std::string, Value>& table, const Json& entry,
                              const char* key) {
    const std::string id = coco_id(entry, key);
    const auto found = table.find(id);
    if (found == table.end()) throw InputError("{} {} is not defined in this file", key, id);
    return found->second;
  }

  fs::path path_;
  LabelDiagnostics& diagnostics_;
  std::map<std::string, std::string> categories_;
  std::multimap<double, std::string> classes_by_id_;
  std::map<std::string, std::size_t> frame_of_image_;
  LabelList list_;
  bool has_single_objects_ = false;
};

}  // namespace

LabelList read_coco_file(const fs::path& path, LabelDiagnostics& diagnostics) {
  return CocoReader(path, diagnostics).read();
}

Annotations read_coco(const spec::Coco& coco, LabelDiagnostics& diagnostics) {
  Annotations annotations{.declared_fold_count = static_cast<int>(coco.folds.size())};
  std::set<std::string> extensions;
  for (const spec::CocoFold& fold : coco.folds) {
    const fs::path path = resolve_path(coco.root_directory_path) / fold.annotation_file;
    std::vector<AnnotatedFrame>& frames =
        annotations.folds.emplace_back(Fold{.shard_count = fold.num_shards}).frames;
    diagnostics.attempt({path}, [&] { frames = read_coco_file(path, diagnostics).frames; });
    for (AnnotatedFrame& frame : frames) {
      if (frame.size.area() == 0) {
        diagnostics.error({path}, fmt::format("{:?} has no width and height; add them, or use "
                                              "folder_config, which reads the images",
                                              image_name(frame)));
      }
      for (Object& object : frame.objects) {
        if (std::exchange(object.ignored, Ignored::kNo) == Ignored::kNo) continue;
        diagnostics.warn_once({path},
                              "a crowd region (iscrowd) is stored as one object, as TAO stores it; "
                              "with folder_config it is neither trained on nor scored");
      }
      frame.id = fs::path(fold.img_dir_name) / frame.id;
      extensions.insert(frame.extension);
      frame.orientation = image::orientation_of(resolve_path(coco.root_directory_path) /
                                                (frame.id + '.' + frame.extension));
    }
  }
  if (extensions.size() > 1) return annotations;
  for (Fold& fold : annotations.folds) {
    for (AnnotatedFrame& frame : fold.frames) frame.extension.clear();
  }
  return annotations;
}

}  // namespace dnv2::data
