#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace dnv2::report {

using TableRow = std::vector<std::string>;

// In columns of a terminal. All rows have as many cells as the first.
std::vector<std::size_t> column_widths(std::span<const TableRow> rows);

// A line for each row: its name at the left, then its figures, aligned right and two spaces apart.
std::vector<std::string> align_figures(std::span<const TableRow> rows,
                                       std::size_t least_figure_width = 0);

}  // namespace dnv2::report
