#include "data/labels/label_text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/ranges.h>
#include <utf8_validity.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "data/labels/limits.h"

namespace dnv2::data {
namespace {

constexpr std::string_view kBlanks = " \t\n\r\v\f";

}  // namespace

void for_each_line(const std::filesystem::path& path, std::size_t limit,
                   const std::function<void(const Location&, std::string_view)>& visit) {
  const std::string text = read_text(path, limit);
  Location where{path};
  for (std::string_view line : absl::StrSplit(text, '\n')) {
    ++where.line;
    line = absl::StripAsciiWhitespace(line);
    if (!line.empty()) visit(where, line);
  }
}

void for_each_box_line(const std::filesystem::path& path, LabelDiagnostics& diagnostics,
                       const std::function<void(const Location&, Fields)>& visit) {
  std::size_t count = 0;
  for_each_line(path, kMaxLabelFileBytes, [&](const Location& where, std::string_view line) {
    if (++count <= kMaxBoxesPerFrame) {
      diagnostics.attempt(where, [&] { visit(where, split_fields(line)); });
    } else if (count == kMaxBoxesPerFrame + 1) {
      diagnostics.too_many_boxes(where);
    }
  });
}

std::vector<std::string_view> split_fields(std::string_view line) {
  return absl::StrSplit(line, absl::ByAnyChar(kBlanks), absl::SkipEmpty());
}

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, failure] = std::from_chars(text.begin(), end, value);
  if (failure != std::errc{} || stop != end) return std::nullopt;
  return value;
}

std::string_view punctuation_hint(Fields fields) {
  const auto holds = [&](std::string_view mark) {
    return std::ranges::any_of(
        fields, [&](std::string_view field) { return field.find(mark) != std::string_view::npos; });
  };
  if (holds("\u00a0")) return "; replace the non-breaking space by a plain one";
  if (holds(";")) return "; separate fields by spaces, not semicolons";
  if (holds(",")) return "; write no commas, but decimal points, and spaces between fields";
  return "";
}

double number_field(Fields fields, std::size_t index) {
  if (const std::optional<double> number = parse_number(fields[index])) return *number;
  throw InputError("field {} is {:.40?}, not a number{}", index + 1, fields[index],
                   punctuation_hint(fields.subspan(index, 1)));
}

std::string class_name(std::string_view spelling) {
  std::string name = fmt::to_string(fmt::join(split_fields(spelling), " "));
  if (name.size() > 1 && name.starts_with('"') && name.ends_with('"')) {
    name = std::string(absl::StripAsciiWhitespace(name.substr(1, name.size() - 2)));
  }
  if (name.empty()) throw InputError("the class has no name");
  if (name.size() > kMaxClassNameBytes) {
    throw InputError("the class name is longer than the limit of {} bytes", kMaxClassNameBytes);
  }
  if (!utf8_range::IsStructurallyValid(name)) {
    throw InputError("the class name {:?} is not UTF-8; save the file in that encoding", name);
  }
  return name;
}

std::string without_spaces(std::string name) {
  std::erase(name, ' ');
  return name;
}

}  // namespace dnv2::data
