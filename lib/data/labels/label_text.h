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

// Visits the lines of a text file that are not blank, without the blanks around them. Throws as
// read_text() does.
void for_each_line(const std::filesystem::path& path, std::size_t limit,
                   const std::function<void(const Location&, std::string_view)>& visit);

using Fields = std::span<const std::string_view>;

// Visits the lines of a file that has one for each box. An InputError from `visit` goes to
// `findings` with its line, and so does a box past the limit.
void for_each_box_line(const std::filesystem::path& path, LabelDiagnostics& diagnostics,
                       const std::function<void(const Location&, Fields)>& visit);

// Whether any line of a label file passes the test. An unreadable file has no such line.
bool has_line(const std::filesystem::path& path, bool (*test)(Fields));

std::vector<std::string_view> split_fields(std::string_view line);

std::optional<double> parse_number(std::string_view text);

// For a message: "; ..." if a spreadsheet, a locale or a web page has left a mark, else nothing.
std::string_view punctuation_hint(Fields fields);

// The number in a field, counted from 0. Throws InputError if it is none.
double number_field(Fields fields, std::size_t index);

// A class's name without blanks, so that it is one field of a KITTI line, and without the quotes
// that a spreadsheet puts round it. Throws InputError if it is empty, too long or not UTF-8.
std::string class_name(std::string_view spelling);

}  // namespace dnv2::data
