// What the label formats share: lines, fields, numbers and class names.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostics.h"
#include "data/labels/annotations.h"

namespace dnv2::data {

// Calls `visit` on each non-blank line of a text file, trimmed of whitespace. Throws InputError if
// read_text() refuses the file, for example for being larger than `limit` bytes.
void for_each_line(const std::filesystem::path& path, std::size_t limit,
                   const std::function<void(const Location&, std::string_view)>& visit);

using Fields = std::span<const std::string_view>;

// Calls `visit` on the fields of each line of a label file. An InputError from `visit` is recorded
// in `diagnostics` with its line, and so is the first line past kMaxBoxesPerFrame.
void for_each_box_line(const std::filesystem::path& path, LabelDiagnostics& diagnostics,
                       const std::function<void(const Location&, Fields)>& visit);

std::vector<std::string_view> split_fields(std::string_view line);

std::optional<double> parse_number(std::string_view text);

// Returns advice to append to an error if a field has a comma, semicolon or non-breaking space.
std::string_view punctuation_hint(Fields fields);

// Parses the field at the zero-based `index`. Throws InputError if it is not a number.
double number_field(Fields fields, std::size_t index);

// Tidies a class name: removes the blanks and a spreadsheet's quotes around it, and leaves one
// space between its words. Throws InputError if it is empty, too long or not UTF-8.
std::string class_name(std::string_view spelling);

std::string without_spaces(std::string name);

}  // namespace dnv2::data
