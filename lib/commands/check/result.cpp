#include <fmt/ranges.h>

#include <algorithm>

#include "base/json.h"
#include "base/log.h"
#include "commands/check/check.h"
#include "report/table.h"

namespace dnv2::check {
namespace {

Json tables_as_json(std::span<const Table> tables) {
  Json sets = Json::array();
  for (const auto& [title, images, backgrounds, headings, classes] : tables) {
    Json counts = Json::object();
    for (const auto& [name, figures] : classes) {
      for (std::size_t i = 0; i < figures.size(); ++i) counts[name][headings[i]] = figures[i];
    }
    sets.push_back(
        {{"name", title}, {"images", images}, {"without_a_box", backgrounds}, {"classes", counts}});
  }
  return {{"sets", sets}};
}

}  // namespace

void add_ignored_column(Table& table, std::span<const std::size_t> counts) {
  if (std::ranges::all_of(counts, [](std::size_t count) { return count == 0; })) return;
  table.headings.emplace_back("ignored");
  for (std::size_t i = 0; i < counts.size(); ++i) table.classes[i].second.push_back(counts[i]);
}

void print_result(Result result) {
  constexpr std::size_t kCountWidth = 10;  // one column width, so that all tables line up
  for (const auto& [title, images, backgrounds, headings, classes] : result.tables) {
    std::vector<report::TableRow> rows = {headings};
    rows.front().insert(rows.front().begin(), "class");
    for (const auto& [name, counts] : classes) {
      report::TableRow& cells = rows.emplace_back(1, name);
      for (const std::size_t count : counts) cells.push_back(fmt::to_string(count));
    }
    log::print(fmt::format("\n{}: {} images, {} of them without a box\n{}\n", title, images,
                           backgrounds, fmt::join(report::align_figures(rows, kCountWidth), "\n")));
  }
  json_output::set_result(tables_as_json(result.tables));
  result.mistakes.report();
}

}  // namespace dnv2::check
