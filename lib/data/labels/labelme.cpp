#include "data/labels/labelme.h"

#include <map>

#include "data/labels/json_file.h"
#include "data/labels/shapes.h"

namespace dnv2::data {
namespace {

// These files may hold their image too, as text.
constexpr std::size_t kMaxLabelMeBytes = 256 * kMebibyte;

// Returns the bounds of a shape, or nothing for a point or a line.
std::optional<Corners> labelme_bounds(const nlohmann::json& shape) {
  const nlohmann::json kind = shape.value("shape_type", nlohmann::json());  // old files have none
  if (kind == "point" || kind == "points" || kind == "line" || kind == "linestrip")
    return std::nullopt;
  std::vector<Point> points;
  for (const nlohmann::json& point : shape.at("points")) {
    points.push_back(
        {json_number(point.at(0), "a point's x"), json_number(point.at(1), "a point's y")});
  }
  if (kind != "circle") return bounds_of(points);
  if (points.size() != 2)
    throw InputError("a circle needs two points: its centre, and one on its edge");
  const double radius = std::hypot(points[1][0] - points[0][0], points[1][1] - points[0][1]);
  return ellipse_bounds(points[0], {radius, radius}, 0);
}

}  // namespace

AnnotatedFrame read_labelme_image(const LabelledImage& pair, LabelDiagnostics& diagnostics) {
  const nlohmann::json file = read_shallow_json(pair.labels, kMaxLabelMeBytes);
  if (!file.contains("shapes") || !file["shapes"].is_array()) {
    throw InputError("there is no list \"shapes\"; is it a LabelMe file?");
  }
  AnnotatedFrame frame{.size = json_size(file, "imageWidth", "imageHeight")};
  if (frame.size.area() == 0) frame.size = pair.info.upright_size();
  if (file.contains("imagePath") && file["imagePath"].is_string()) frame.id = file["imagePath"];
  std::map<std::pair<std::string, std::string>, std::size_t>
      groups;  // the index of each one's object
  for_each_entry(
      file["shapes"], pair.labels.string() + ": shapes", diagnostics,
      [&](const nlohmann::json& shape, const Location& where) {
        const std::optional<Corners> bounds = labelme_bounds(shape);
        if (!bounds)
          return diagnostics.warn_once(where, "a point or a line outlines no area, and is skipped");
        Object* object =
            diagnostics.add_object(frame, shape.at("label").get<std::string>(), *bounds, where);
        if (!object) return;
        if (shape.value("score", nlohmann::json()).is_number())
          object->score = shape["score"].get<float>();
        // Polygons of one class and group are the visible pieces of one object.
        const nlohmann::json group = shape.value("group_id", nlohmann::json());
        if (group.is_null() || shape.value("shape_type", nlohmann::json()) != "polygon") return;
        const auto [first, is_new] =
            groups.emplace(std::pair(object->name, group.dump()), frame.objects.size() - 1);
        if (is_new) return;
        Box& whole = frame.objects[first->second].box;
        const Box piece = object->box;
        whole = {std::min(whole.x1, piece.x1), std::min(whole.y1, piece.y1),
                 std::max(whole.x2, piece.x2), std::max(whole.y2, piece.y2)};
        frame.objects.pop_back();
      });
  return frame;
}

}  // namespace dnv2::data
