#include "commands/check/table.h"

#include <fmt/ranges.h>

#include "base/log.h"
#include "report/table.h"

namespace dnv2::check {

void print_table(const std::string& part, std::size_t images, std::size_t backgrounds,
                 const std::vector<std::string>& headings, const std::vector<ClassRow>& rows) {
  constexpr std::size_t kCountWidth = 10;  // so that one table's columns lie under another's
  std::vector<report::TableRow> table = {headings};
  table.front().insert(table.front().begin(), "class");
  for (const ClassRow& row : rows) {
    report::TableRow& cells = table.emplace_back(1, row.name);
    for (const std::size_t count : row.counts) cells.push_back(fmt::to_string(count));
  }
  log::print(fmt::format("\n{}: {} images, {} of them without a box\n{}\n", part, images,
                         backgrounds, fmt::join(report::align_figures(table, kCountWidth), "\n")));
}

}  // namespace dnv2::check
