#include "data/labels/voc.h"

#include <pugixml.hpp>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "data/labels/label_text.h"
#include "data/labels/limits.h"
#include "image/image.h"

namespace dnv2::data {
namespace {

double voc_coordinate(const pugi::xml_node& box, const char* name) {
  if (!box.child(name)) throw InputError("the <bndbox> has no <{}>", name);
  const std::string_view text = box.child_value(name);
  if (const std::optional<double> number = parse_number(text)) return *number;
  throw InputError(
      "<{}> is {:.40?}, not a number{}", name, text,
      text.find(',') == std::string_view::npos ? "" : "; write a decimal point, not a comma");
}

// Returns the image size in a VOC file, if it is valid. Some labelling programs write zeros.
std::optional<Size> declared_size(const pugi::xml_node& annotation) {
  const int width = annotation.child("size").child("width").text().as_int();
  const int height = annotation.child("size").child("height").text().as_int();
  if (!image::is_valid_image_size(width, height)) return std::nullopt;
  return Size{width, height};
}

class VocReader {
 public:
  VocReader(const std::filesystem::path& path, LabelDiagnostics& diagnostics)
      : text_(read_file(path, kMaxLabelFileBytes)), diagnostics_(diagnostics), location_{path} {}

  AnnotatedFrame read(Size image) && {
    pugi::xml_document document;
    const pugi::xml_parse_result parsed = document.load_buffer(
        text_.data(), text_.size(), pugi::parse_default | pugi::parse_trim_pcdata);
    // pugixml's offsets count UTF-8 bytes, so line numbers are known only for UTF-8 files.
    if (parsed.encoding == pugi::encoding_utf8) location_.line = 1;
    if (!parsed) {
      diagnostics_.error(advance_to(parsed.offset),
                         fmt::format("not valid XML: {}", parsed.description()));
      return {.size = image};
    }
    const pugi::xml_node annotation = document.child("annotation");
    if (!annotation) throw InputError("there is no <annotation>; is it a Pascal VOC file?");

    frame_.size = declared_size(annotation).value_or(image);
    std::size_t count = 0;
    for (const pugi::xml_node& object : annotation.children("object")) {
      const Location& where = advance_to(object.offset_debug());
      if (count == kMaxBoxesPerFrame) {
        diagnostics_.too_many_boxes(where);
        break;
      }
      diagnostics_.attempt(where, [&] { read_object(object, count++); });
    }
    const auto is_box = [](const pugi::xml_node& node) {
      return std::string_view(node.name()) == "bndbox";
    };
    if (count == 0 && annotation.find_node(is_box)) {
      throw InputError("its <bndbox> is not in an <object> directly under <annotation>");
    }
    return std::move(frame_);
  }

 private:
  const Location& advance_to(std::ptrdiff_t offset) {
    const std::ptrdiff_t end = std::clamp(offset, counted_, std::ssize(text_));
    if (location_.line > 0)
      location_.line += std::count(text_.begin() + counted_, text_.begin() + end, '\n');
    counted_ = end;
    return location_;
  }

  void read_object(const pugi::xml_node& object, std::size_t index) {
    std::string name = class_name(object.child_value("name"));
    const pugi::xml_node bounds = object.child("bndbox");
    if (!bounds) throw InputError("the <object> has no <bndbox>");
    const LabelDiagnostics::Corners corners{
        voc_coordinate(bounds, "xmin"), voc_coordinate(bounds, "ymin"),
        voc_coordinate(bounds, "xmax"), voc_coordinate(bounds, "ymax")};
    const std::string key = fmt::format("{}_{}", location_.file, index);
    const std::optional<Box> box = diagnostics_.accept_box(corners, frame_.size, location_, key);
    if (!box) return;
    if (object.child("difficult").text().as_bool()) {
      diagnostics_.warn_once(location_,
                             "an object marked difficult is trained on and scored like any other");
    }
    frame_.objects.push_back({.name = std::move(name), .box = *box});
  }

  std::string text_;
  LabelDiagnostics& diagnostics_;
  Location location_;
  std::ptrdiff_t counted_ = 0;  // the offset up to which newlines have been counted
  AnnotatedFrame frame_;
};

}  // namespace

AnnotatedFrame read_voc_image(const LabelledImage& pair, LabelDiagnostics& diagnostics) {
  return VocReader(pair.labels, diagnostics).read(pair.info.upright_size());
}

}  // namespace dnv2::data
