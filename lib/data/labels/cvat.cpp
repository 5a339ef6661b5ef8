#include "data/labels/cvat.h"

#include <absl/strings/str_split.h>

#include <limits>
#include <map>

#include "data/labels/shapes.h"
#include "data/labels/xml_file.h"

namespace dnv2::data {
namespace {

// Parses CVAT's list of points, "X,Y;X,Y;...".
std::vector<Point> cvat_points(std::string_view text) {
  std::vector<Point> points;
  for (const std::string_view pair : absl::StrSplit(text, ';', absl::SkipEmpty())) {
    const std::pair<std::string_view, std::string_view> xy =
        absl::StrSplit(pair, absl::MaxSplits(',', 1));
    points.push_back({xml_number("a point's x", xy.first), xml_number("a point's y", xy.second)});
  }
  return points;
}

// Returns the bounds of a shape, or nothing for an element that outlines no area, such as a tag.
std::optional<Corners> cvat_bounds(const pugi::xml_node& shape) {
  const auto number = [&](const char* name) {
    return xml_number(name, shape.attribute(name).value());
  };
  const double rotation = shape.attribute("rotation") ? number("rotation") : 0;
  const std::string_view kind = shape.name();
  if (kind == "box") {
    const Corners box{number("xtl"), number("ytl"), number("xbr"), number("ybr")};
    return turned_bounds(box, rotation, centre_of(box));
  }
  if (kind == "polygon") return bounds_of(cvat_points(shape.attribute("points").value()));
  if (kind == "ellipse")
    return ellipse_bounds({number("cx"), number("cy")}, {number("rx"), number("ry")}, rotation);
  if (kind != "mask") return std::nullopt;
  return Corners{number("left"), number("top"), number("left") + number("width"),
                 number("top") + number("height")};
}

// A project's export keeps the images of each subset, such as "Train", in a folder of that name.
std::string in_subset(const pugi::xml_node& element, const std::string& image) {
  const std::string subset = element.attribute("subset").value();
  return subset.empty() || image.empty() ? image : subset + '/' + image;
}

class CvatReader {
 public:
  CvatReader(const std::filesystem::path& path, LabelDiagnostics& diagnostics)
      : file_(path, std::numeric_limits<std::size_t>::max()), diagnostics_(diagnostics) {}

  LabelList read() && {
    const pugi::xml_node root = file_.root("annotations");
    // The labels are under <task>, <job> or <project>, according to what was exported.
    for (const pugi::xml_node& scope : root.child("meta").children()) {
      for (const pugi::xml_node& label : scope.child("labels").children("label")) {
        diagnostics_.attempt(file_.locate(label), [&] {
          list_.classes.push_back(class_name(label.child_value("name")));
        });
      }
    }
    for (const pugi::xml_node& element : root.children()) {
      const std::string_view kind = element.name();
      if (kind == "image") read_image(element);
      if (kind == "track") read_track(element);
    }
    return std::move(list_);
  }

 private:
  void read_image(const pugi::xml_node& element) {
    AnnotatedFrame& frame = list_.add_image(in_subset(element, element.attribute("name").value()));
    const Size size{element.attribute("width").as_int(), element.attribute("height").as_int()};
    if (image::is_valid_image_size(size.width, size.height)) frame.size = size;
    for (const pugi::xml_node& shape : element.children()) {
      read_shape(shape, shape.attribute("label").value(), frame);
    }
  }

  // A track has a shape for each frame of a video. CVAT exports frame 7 as frame_000007.PNG.
  void read_track(const pugi::xml_node& track) {
    for (const pugi::xml_node& shape : track.children()) {
      if (!shape.attribute("frame") || shape.attribute("outside").as_bool()) continue;
      const std::string name =
          in_subset(track, fmt::format("frame_{:06}", shape.attribute("frame").as_int()));
      const auto [index, is_new] = video_frames_.emplace(name, list_.frames.size());
      if (is_new) list_.add_image(name);
      read_shape(shape, track.attribute("label").value(), list_.frames[index->second]);
    }
  }

  void read_shape(const pugi::xml_node& shape, std::string_view label, AnnotatedFrame& frame) {
    if (shape.type() != pugi::node_element) return;
    const Location& where = file_.locate(shape);
    diagnostics_.attempt(where, [&] {
      if (const std::optional<Corners> bounds = cvat_bounds(shape)) {
        diagnostics_.add_object(frame, label, *bounds, where);
      } else if (std::string_view(shape.name()) != "tag") {
        diagnostics_.warn_once(where, "a <{}> outlines no area, and is skipped", shape.name());
      }
    });
  }

  XmlFile file_;
  LabelDiagnostics& diagnostics_;
  LabelList list_;
  std::map<std::string, std::size_t> video_frames_;  // the index in list_ of each frame, by name
};

}  // namespace

LabelList read_cvat_file(const std::filesystem::path& path, LabelDiagnostics& diagnostics) {
  return CvatReader(path, diagnostics).read();
}

}  // namespace dnv2::data
