#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace dnv2::report {

using TableRow = std::vector<std::string>;

// Returns each column's width in terminal cells. All rows must be as long as the first.
std::vector<std::size_t> column_widths(std::span<const TableRow> rows);

// Formats each row as a line: its name left-aligned, then figures right-aligned, two spaces apart.
std::vector<std::string> align_figures(std::span<const TableRow> rows,
                                       std::size_t least_figure_width = 0);

// Returns the lines of align_figures(), each indented and ended.
std::string format_table(std::span<const TableRow> rows);

}  // namespace dnv2::report
