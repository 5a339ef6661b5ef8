#include "check/table.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <string_view>

#include "base/log.h"

namespace dnv2::check {

void print_table(const std::string& part, std::size_t images, std::size_t backgrounds,
                 const std::vector<std::string>& headings, const std::vector<ClassRow>& rows) {
  constexpr std::string_view kCorner = "class";
  std::size_t width = kCorner.size();
  for (const ClassRow& row : rows) width = std::max(width, row.name.size());

  const auto line = [&](std::string_view name, const auto& cells) {
    return fmt::format("{:{}}{:>12}\n", name, width, fmt::join(cells, ""));
  };
  std::string text = fmt::format("\n{}: {} images, {} of them without a box\n{}", part, images,
                                 backgrounds, line(kCorner, headings));
  for (const ClassRow& row : rows) text += line(row.name, row.counts);
  log::print(text);
}

}  // namespace dnv2::check
