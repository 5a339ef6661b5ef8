#include "data/labels/label_studio.h"

#include <limits>

#include "data/labels/file_names.h"
#include "data/labels/json_file.h"
#include "data/labels/shapes.h"

namespace dnv2::data {
namespace {

using nlohmann::json;

// Returns the URL of a task's image, without any query. The user names its key, so this takes
// "image" or else the first value that looks like an image. Empty if there is none.
std::string task_image(const json& data) {
  std::string found;
  for (const auto& [key, value] : data.items()) {
    if (!value.is_string()) continue;
    std::string url = value;
    // Local storage is served as "/data/local-files/?d=PATH".
    if (const std::size_t query = url.find('?'); query != std::string::npos) {
      url = url.compare(query, 3, "?d=") == 0 ? url.substr(query + 3) : url.substr(0, query);
    }
    if (key == "image" || (found.empty() && image::has_any_image_extension(url))) found = url;
  }
  return unescaped(found);
}

// Returns the annotation that is marked as the ground truth, or else the latest. Null if the task
// has none, or was skipped.
const json* chosen_annotation(const json& annotations) {
  const json* chosen = nullptr;
  for (const json& annotation : annotations) {
    if (annotation.value("was_cancelled", json()) == true) continue;
    if (annotation.value("ground_truth", json()) == true) return &annotation;
    chosen = &annotation;
  }
  return chosen;
}

// Returns the bounds in pixels of a region whose coordinates are percentages of `size`. A rectangle
// turns about its top left corner. Returns nothing for a value that outlines no area.
std::optional<Corners> region_bounds(const json& value, Size size) {
  const auto across = [&](const json& percent) {
    return json_number(percent, "a coordinate") * size.width / 100;
  };
  const auto down = [&](const json& percent) {
    return json_number(percent, "a coordinate") * size.height / 100;
  };
  if (value.contains("points")) {
    std::vector<Point> points;
    for (const json& point : value["points"])
      points.push_back({across(point.at(0)), down(point.at(1))});
    return bounds_of(points);
  }
  if (!value.contains("height") && !value.contains("radiusX")) return std::nullopt;
  const Point origin{across(value.at("x")), down(value.at("y"))};
  const double rotation = json_number(value.value("rotation", json(0)), "rotation");
  if (value.contains("radiusX")) {
    return ellipse_bounds(origin, {across(value["radiusX"]), down(value.at("radiusY"))}, rotation);
  }
  return turned_bounds({origin[0], origin[1], origin[0] + across(value.at("width")),
                        origin[1] + down(value["height"])},
                       rotation, origin);
}

// Returns the class of a region, which is under a key such as "rectanglelabels", or null if it has
// none.
const json* region_class(const json& value) {
  for (const auto& [key, names] : value.items()) {
    if (key.ends_with("labels") && names.is_array() && !names.empty()) return &names.front();
  }
  return nullptr;
}

// Adds a region to a frame. `result` gives the image's size, and `value` the shape and the class.
void read_region(const json& result, const json& value, const Location& where,
                 AnnotatedFrame& frame, LabelDiagnostics& diagnostics) {
  const json* name = region_class(value);
  // With separate <Rectangle> and <Labels> tags, each region comes twice: once without its class.
  if (name == nullptr) return;
  frame.size = json_size(result, "original_width", "original_height");
  const std::optional<Corners> bounds = region_bounds(value, frame.size);
  if (!bounds) return diagnostics.warn_once(where, "a keypoint or a brush stroke is skipped");
  if (frame.size.area() == 0)
    throw InputError("a region has no original_width and original_height");
  diagnostics.add_object(frame, name->get<std::string>(), *bounds, where);
}

void read_task(const json& task, const Location& where, LabelList& list,
               LabelDiagnostics& diagnostics) {
  const bool is_full = task.contains("data");
  const std::string url = task_image(is_full ? task["data"] : task);
  if (is_full) {
    const char* key = task.contains("annotations") ? "annotations" : "completions";  // its old name
    const json* annotation = task.contains(key) ? chosen_annotation(task[key]) : nullptr;
    if (annotation == nullptr) return;
    if (url.empty()) throw InputError("the task's data names no image");
    AnnotatedFrame& frame = list.add_image(url);
    for (const json& result : annotation->at("result")) {
      if (result.contains("value")) read_region(result, result["value"], where, frame, diagnostics);
    }
  } else if (task.contains("annotation_id") && !url.empty()) {
    // JSON-MIN has the regions in lists beside the image's URL. A task's annotations follow one
    // another, and the last one counts.
    AnnotatedFrame& frame = list.add_image(url);
    for (const json& regions : task) {
      if (!regions.is_array()) continue;
      for (const json& region : regions) read_region(region, region, where, frame, diagnostics);
    }
    if (list.frames.size() > 1 && image_name(list.frames.end()[-2]) == image_name(frame))
      list.frames.erase(list.frames.end() - 2);
  }
}

}  // namespace

LabelList read_label_studio_file(const std::filesystem::path& path, LabelDiagnostics& diagnostics) {
  const json tasks = read_shallow_json(path, std::numeric_limits<std::size_t>::max());
  LabelList list;
  if (!tasks.is_array()) return list;
  for_each_entry(
      tasks, path.string() + ": task", diagnostics,
      [&](const json& task, const Location& where) { read_task(task, where, list, diagnostics); });
  return list;
}

}  // namespace dnv2::data
