#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "base/json.h"
#include "base/log.h"
#include "commands/benchmark/benchmark.h"
#include "report/table.h"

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

}  // namespace

void print_result(std::span<const InferenceResult> results) {
  std::vector<report::TableRow> rows = {{"batch", "median ms", "95% within ms", "images/s"}};
  Json batches = Json::array();
  for (const auto& [batch_size, median, slow, images_per_second] : results) {
    rows.push_back({fmt::to_string(batch_size), fmt::format("{:.2f}", 1e3 * median.count()),
                    fmt::format("{:.2f}", 1e3 * slow.count()),
                    fmt::format("{:.1f}", images_per_second)});
    batches.push_back({{"batch", batch_size},
                       {"median_ms", 1e3 * median.count()},
                       {"p95_ms", 1e3 * slow.count()},
                       {"images_per_second", images_per_second}});
  }
  log::print('\n' + report::format_table(rows));
  log::info("That is the network alone, without decoding, resizing or clustering");
  json_output::set_result({{"batches", batches}});
}

void print_result(const StepResult& result) {
  log::debug("Each operation:\n{}", format_operations(result.operations));
  log::print(format_time_table(result.operations, result.step, result.waiting));
  const device::Work& work = result.gpu_work;
  log::print(fmt::format("\nOn one GPU in {}, a step is {} launches, {:.2f} GB and {:.1f} GFLOP",
                         device::name_of(result.gpu_precision), work.launches, work.bytes / 1e9,
                         work.flops / 1e9));
  log::print(fmt::format("Train Samples / sec: {:.3f}", result.images_per_second));
  json_output::set_result({{"images_per_second", result.images_per_second},
                           {"step_ms", 1e3 * result.step.count()},
                           {"waiting_ms", 1e3 * result.waiting.count()}});
}

void print_result(const LoaderResult& result) {
  log::print(fmt::format("Images / sec, only decoding: {:.3f}", result.decoding));
  log::print(fmt::format("Images / sec, without the cache: {:.3f}", result.without_cache));
  log::print(fmt::format("Images / sec, filling the cache: {:.3f}", result.filling_cache));
  log::print(fmt::format("Train Samples / sec: {:.3f}", result.from_cache));
  json_output::set_result({{"images_per_second", result.from_cache},
                           {"filling_cache", result.filling_cache},
                           {"without_cache", result.without_cache},
                           {"only_decoding", result.decoding}});
}

}  // namespace dnv2::benchmark
