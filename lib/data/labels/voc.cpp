#include "data/labels/voc.h"

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "data/labels/limits.h"
#include "data/labels/shapes.h"
#include "data/labels/xml_file.h"
#include "image/image.h"

namespace dnv2::data {
namespace {

double voc_coordinate(const pugi::xml_node& box, const char* name) {
  if (!box.child(name)) throw InputError("the <{}> has no <{}>", box.name(), name);
  return xml_number(fmt::format("<{}>", name), box.child_value(name));
}

// Returns the image size in a VOC file, if it is valid. Some labelling programs write zeros.
std::optional<Size> declared_size(const pugi::xml_node& annotation) {
  const int width = annotation.child("size").child("width").text().as_int();
  const int height = annotation.child("size").child("height").text().as_int();
  if (!image::is_valid_image_size(width, height)) return std::nullopt;
  return Size{width, height};
}

Corners voc_box(const pugi::xml_node& object) {
  // roLabelImg gives a rotated box by its centre, its size and an angle in radians.
  if (const pugi::xml_node box = object.child("robndbox")) {
    const Point centre{voc_coordinate(box, "cx"), voc_coordinate(box, "cy")};
    const Point half{voc_coordinate(box, "w") / 2, voc_coordinate(box, "h") / 2};
    return turned_bounds(
        {centre[0] - half[0], centre[1] - half[1], centre[0] + half[0], centre[1] + half[1]},
        voc_coordinate(box, "angle") * 180 / std::numbers::pi, centre);
  }
  const pugi::xml_node box = object.child("bndbox");
  if (!box) throw InputError("the <object> has no <bndbox>");
  const Corners corners{voc_coordinate(box, "xmin"), voc_coordinate(box, "ymin"),
                        voc_coordinate(box, "xmax"), voc_coordinate(box, "ymax")};
  // CVAT gives a rotation as an attribute.
  for (const pugi::xml_node& attribute : object.child("attributes").children("attribute")) {
    if (std::string_view(attribute.child_value("name")) != "rotation") continue;
    return turned_bounds(corners, attribute.child("value").text().as_double(), centre_of(corners));
  }
  return corners;
}

}  // namespace

AnnotatedFrame read_voc_image(const LabelledImage& pair, LabelDiagnostics& diagnostics) {
  XmlFile file(pair.labels, kMaxLabelFileBytes);
  const pugi::xml_node annotation = file.root("annotation");
  if (!annotation) throw InputError("there is no <annotation>; is it a Pascal VOC file?");

  AnnotatedFrame frame{.size = declared_size(annotation).value_or(pair.info.upright_size())};
  std::size_t count = 0;
  for (const pugi::xml_node& object : annotation.children("object")) {
    const Location& where = file.locate(object);
    if (count == kMaxBoxesPerFrame) {
      diagnostics.too_many_boxes(where);
      break;
    }
    const std::string key = fmt::format("{}_{}", where.file, count++);
    diagnostics.attempt(where, [&] {
      auto found =
          diagnostics.accept(object.child_value("name"), voc_box(object), frame.size, where, key);
      if (!found) return;
      if (object.child("difficult").text().as_bool()) found->ignored = Ignored::kDifficult;
      for (const char* name : {"score", "confidence"}) {
        if (object.child(name)) found->score = object.child(name).text().as_float();
      }
      frame.objects.push_back(std::move(*found));
    });
  }
  const auto is_box = [](const pugi::xml_node& node) {
    return std::string_view(node.name()) == "bndbox";
  };
  if (count == 0 && annotation.find_node(is_box)) {
    throw InputError("its <bndbox> is not in an <object> directly under <annotation>");
  }
  return frame;
}

}  // namespace dnv2::data
