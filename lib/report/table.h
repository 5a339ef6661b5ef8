#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace dnv2::report {

using TableRow = std::vector<std::string>;

// In columns of a terminal. All rows have as many cells as the first.
std::vector<std::size_t> column_widths(std::span<const TableRow> rows);

}  // namespace dnv2::report
