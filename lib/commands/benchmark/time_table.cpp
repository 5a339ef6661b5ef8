#include "commands/benchmark/time_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <vector>

namespace dnv2::benchmark {
namespace {

constexpr std::string_view kRowFormat = "{:<20}{:>7}{:>12}{:>8}{:>11}{:>8}";

struct TimeRow {
  std::string_view name;
  int count = 0;
  Seconds time{};
  double flops = 0;
  double bytes = 0;

  void add(const runtime::Timing& timing) {
    ++count;
    time += timing.time;
    flops += timing.work.flops;
    bytes += timing.work.bytes;
  }

  std::string text(Seconds whole) const {
    const auto billions_a_second = [&](double amount) {
      return amount > 0 ? fmt::format("{:.1f}", amount / 1e9 / time.count()) : "";
    };
    return fmt::format(kRowFormat, name, count > 0 ? std::to_string(count) : "",
                       fmt::format("{:.3f}", 1e3 * time.count()),
                       fmt::format("{:.1f}%", 100 * time / whole), billions_a_second(flops),
                       billions_a_second(bytes));
  }
};

std::string table_heading() {
  return fmt::format(kRowFormat, "operation", "count", "ms a step", "share", "GFLOP/s", "GB/s");
}

TimeRow total_of(std::span<const runtime::Timing> timings) {
  TimeRow total{"all operations"};
  for (const runtime::Timing& timing : timings) total.add(timing);
  return total;
}

}  // namespace

std::string format_time_table(std::span<const runtime::Timing> timings, Seconds step,
                              Seconds waiting) {
  std::vector<TimeRow> rows;
  for (const runtime::Timing& timing : timings) {
    const auto row = std::ranges::find(rows, timing.work.name, &TimeRow::name);
    (row == rows.end() ? rows.emplace_back(timing.work.name) : *row).add(timing);
  }
  std::ranges::sort(rows, std::greater(), &TimeRow::time);
  const TimeRow total = total_of(timings);
  rows.push_back(total);

  std::string text = table_heading();
  for (const TimeRow& row : rows) text += '\n' + row.text(total.time);
  text += "\n\n" + TimeRow{"waiting for data", 0, waiting}.text(step);
  return text + '\n' + TimeRow{"whole step", 0, step, total.flops, total.bytes}.text(step);
}

std::string format_operations(std::span<const runtime::Timing> timings) {
  const Seconds whole = total_of(timings).time;
  std::string text = table_heading();
  for (const auto& [work, time] : timings) {
    const TimeRow row{work.name, 0, time, work.flops, work.bytes};
    text += fmt::format("\n{}  {}", row.text(whole), work.shape);
  }
  return text;
}

}  // namespace dnv2::benchmark
