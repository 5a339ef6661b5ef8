#include "report/table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <string_view>

namespace dnv2::report {
namespace {

// Returns the width of UTF-8 text in terminal cells. fmt has no call for this, so it is derived
// from the padding that fmt adds to make the text as many cells wide as it has bytes.
std::size_t display_width(std::string_view text) {
  return 2 * text.size() - fmt::formatted_size("{:{}}", text, text.size());
}

}  // namespace

std::vector<std::size_t> column_widths(std::span<const TableRow> rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const TableRow& row : rows) {
    for (std::size_t column = 0; column < widths.size(); ++column) {
      widths[column] = std::max(widths[column], display_width(row[column]));
    }
  }
  return widths;
}

std::vector<std::string> align_figures(std::span<const TableRow> rows,
                                       std::size_t least_figure_width) {
  const std::vector<std::size_t> widths = column_widths(rows);
  std::vector<std::string> lines;
  for (const TableRow& row : rows) {
    std::string& line = lines.emplace_back(fmt::format("{:{}}", row[0], widths[0]));
    for (std::size_t column = 1; column < row.size(); ++column) {
      line += fmt::format("  {:>{}}", row[column], std::max(widths[column], least_figure_width));
    }
  }
  return lines;
}

std::string format_table(std::span<const TableRow> rows) {
  return fmt::format("  {}\n", fmt::join(align_figures(rows), "\n  "));
}

}  // namespace dnv2::report
