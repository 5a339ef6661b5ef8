// A parsed XML file of labels, which knows the line of each element.
#pragma once

#include <pugixml.hpp>

#include <algorithm>
#include <filesystem>
#include <string>

#include "base/files.h"
#include "data/labels/label_text.h"

namespace dnv2::data {

class XmlFile {
 public:
  // Throws InputError if the file is larger than `limit` bytes, or is not valid XML.
  XmlFile(const std::filesystem::path& path, std::size_t limit)
      : text_(read_file(path, limit)), location_{path} {
    const pugi::xml_parse_result parsed = document_.load_buffer(
        text_.data(), text_.size(), pugi::parse_default | pugi::parse_trim_pcdata);
    // pugixml's offsets count UTF-8 bytes, so line numbers are known only for UTF-8 files.
    if (parsed.encoding == pugi::encoding_utf8) location_.line = 1;
    if (!parsed)
      throw InputError(advance_to(parsed.offset), "not valid XML: {}", parsed.description());
  }

  pugi::xml_node root(const char* name) const { return document_.child(name); }

  // Returns an element's line. Elements must be asked for in the file's order.
  const Location& locate(const pugi::xml_node& element) {
    return advance_to(element.offset_debug());
  }

 private:
  const Location& advance_to(std::ptrdiff_t offset) {
    const std::ptrdiff_t end = std::clamp(offset, counted_, std::ssize(text_));
    if (location_.line > 0)
      location_.line += std::count(text_.begin() + counted_, text_.begin() + end, '\n');
    counted_ = end;
    return location_;
  }

  std::string text_;
  pugi::xml_document document_;
  Location location_;
  std::ptrdiff_t counted_ = 0;  // the offset up to which newlines have been counted
};

// Parses the text of the element or attribute `name`. Throws InputError if it is not a number.
inline double xml_number(std::string_view name, std::string_view text) {
  if (const std::optional<double> number = parse_number(text)) return *number;
  throw InputError(
      "{} is {:.40?}, not a number{}", name, text,
      text.find(',') == std::string_view::npos ? "" : "; write a decimal point, not a comma");
}

}  // namespace dnv2::data
