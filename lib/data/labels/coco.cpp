#include "data/labels/coco.h"

#include <nlohmann/json.hpp>

#include <array>
#include <map>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/json_depth.h"
#include "base/paths.h"
#include "data/labels/json_file.h"
#include "data/labels/label_text.h"
#include "data/labels/limits.h"
#include "image/image.h"

namespace dnv2::data {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

// Ids are numbers in COCO itself, and strings in some exports.
std::string coco_id(const Json& entry, const char* key) {
  const Json& id = entry.at(key);
  if (id.is_string()) return id;
  if (!id.is_number()) throw InputError("{} must be a number or a string", key);
  return id.dump();
}

class CocoReader {
 public:
  CocoReader(fs::path path, LabelDiagnostics& diagnostics)
      : path_(std::move(path)), diagnostics_(diagnostics) {}

  std::vector<AnnotatedFrame> read() && {
    const Json file = parse();
    read_list(file, "categories", &CocoReader::read_category);
    read_list(file, "images", &CocoReader::read_image);
    if (file["images"].empty()) throw InputError("the list \"images\" is empty");
    read_list(file, "annotations", &CocoReader::read_annotation);
    return std::move(frames_);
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
      if (depth != kEntryDepth) return false;
      if (list == "annotations") {
        const std::string image = value.value("image_id", Json()).dump();
        if (++boxes_of_image[image] > kMaxBoxesPerFrame) {
          throw InputError(
              "image_id {} has more boxes than the limit of {} a frame; tile the image", image,
              kMaxBoxesPerFrame);
        }
      }
      value.erase("segmentation");
      entries[list].push_back(std::move(value));
      return false;
    });
    for (auto& [name, objects] : entries) {
      if (file.contains(name)) file[name] = std::move(objects);
    }
    return file;
  }

  // Reads each entry of a list. Errors cite its index, since COCO files are often one long line.
  void read_list(const Json& file, const char* name, void (CocoReader::*read_entry)(const Json&)) {
    if (!file.contains(name) || !file[name].is_array()) {
      throw InputError("there is no list \"{}\"; is it a COCO annotation file?", name);
    }
    std::size_t index = 0;
    for (const Json& entry : file[name]) {
      location_.file = fmt::format("{}: {}[{}]", path_.string(), name, index++);
      try {
        (this->*read_entry)(entry);
      } catch (const Json::exception& failure) {
        diagnostics_.error(location_, std::string(json_reason(failure)));
      } catch (const InputError& failure) {
        diagnostics_.error(location_, failure.what());
      }
    }
  }

  void read_category(const Json& entry) {
    const std::string name = class_name(entry.at("name").get<std::string>());
    const std::string id = coco_id(entry, "id");
    if (categories_.emplace(id, name).first->second != name) {
      throw InputError("another category has the id {}", id);
    }
  }

  void read_image(const Json& entry) {
    const std::string id = coco_id(entry, "id");
    if (!frame_of_image_.emplace(id, frames_.size()).second) {
      throw InputError("another image has the id {}", id);
    }
    AnnotatedFrame& frame = frames_.emplace_back();
    fs::path name = entry.at("file_name").get<std::string>();
    if (name.has_extension()) frame.extension = name.extension().string().substr(1);
    frame.id = name.replace_extension();
    const double width = entry.at("width");
    const double height = entry.at("height");
    if (!(width >= 1 && height >= 1 && width * height <= image::kMaxImagePixels)) {
      throw InputError("the size {}x{} is not between 1 pixel and {} megapixels", width, height,
                       image::kMaxImageMegapixels);
    }
    frame.size = {static_cast<int>(width), static_cast<int>(height)};
  }

  void read_annotation(const Json& entry) {
    AnnotatedFrame& frame = frames_[look_up(frame_of_image_, entry, "image_id")];
    const std::string& name = look_up(categories_, entry, "category_id");
    const Json& bbox = entry.at("bbox");
    if (!bbox.is_array() || bbox.size() != 4) {
      throw InputError("bbox must be [x, y, width, height]");
    }
    const auto [x, y, width, height] = bbox.get<std::array<double, 4>>();
    const std::optional<Size> image = frame.size.area() > 0 ? frame.size : std::optional<Size>();
    const std::optional<Box> box = diagnostics_.accept_box({x, y, x + width, y + height}, image,
                                                           location_, coco_id(entry, "id"));
    if (!box) return;

    if (const Json crowd = entry.value("iscrowd", Json()); crowd == 1 || crowd == true) {
      diagnostics_.warn_once(
          location_,
          "a crowd region (iscrowd) is stored as one object, as TAO stores it; remove "
          "it from the file unless the network should detect crowds");
    }
    frame.objects.push_back({.name = name, .box = *box});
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
  Location location_;
  std::map<std::string, std::string> categories_;
  std::map<std::string, std::size_t> frame_of_image_;
  std::vector<AnnotatedFrame> frames_;
};

}  // namespace

std::vector<AnnotatedFrame> read_coco_file(const fs::path& path, LabelDiagnostics& diagnostics) {
  std::vector<AnnotatedFrame> frames;
  diagnostics.attempt({path}, [&] { frames = CocoReader(path, diagnostics).read(); });
  return frames;
}

std::vector<std::string> list_coco_images(const fs::path& path) {
  using Event = Json::parse_event_t;
  std::vector<std::string> names;
  std::string key;
  bool has_annotations = false;
  try {
    read_json_file<Json>(path, [&](int depth, Event event, const Json& value) {
      if (event == Event::key) key = value;
      if (depth == 1 && key == "annotations") has_annotations = true;
      if (event == Event::value && key == "file_name" && value.is_string()) names.push_back(value);
      return event != Event::object_end && event != Event::value;
    });
  } catch (const InputError&) {
    // Only the raw text can tell a damaged COCO file, which is an error, from an unrelated one.
    std::string text = read_file(path);
    std::erase(text, '\0');  // in case it is UTF-16
    if (text.find(R"("file_name")") != std::string::npos) throw;
  }
  return has_annotations ? names : std::vector<std::string>();
}

Annotations read_coco(const spec::Coco& coco, LabelDiagnostics& diagnostics) {
  Annotations annotations{.declared_fold_count = static_cast<int>(coco.folds.size())};
  std::set<std::string> extensions;
  for (const spec::CocoFold& fold : coco.folds) {
    const fs::path path = resolve_path(coco.root_directory_path) / fold.annotation_file;
    annotations.folds.push_back({read_coco_file(path, diagnostics), fold.num_shards});
    for (AnnotatedFrame& frame : annotations.folds.back().frames) {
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
