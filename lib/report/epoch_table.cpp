#include "report/epoch_table.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace dnv2::report {
namespace {

constexpr std::string_view kEpochRow = "{:>{}}  {:>9}  {:>8}  {:>8}  {:>8}  {:>5}  {:>7}";

std::size_t epoch_width(int max_epoch) {
  return std::max<std::size_t>(2 * fmt::to_string(max_epoch).size() + 1, 5) + 2;
}

}  // namespace

std::string format_epoch_headings(int max_epoch) {
  return '\n' + fmt::format(kEpochRow, "epoch", epoch_width(max_epoch), "loss", "rate", "time",
                            "left", "mAP", "AP50:95");
}

std::string format_epoch_row(const EpochSummary& epoch, const detect::Metrics* metrics) {
  std::string row = fmt::format(
      kEpochRow, fmt::format("{}/{}", epoch.epoch, epoch.max_epoch), epoch_width(epoch.max_epoch),
      fmt::format("{:#.4g}", epoch.loss), fmt::format("{:.1e}", epoch.learning_rate),
      format_whole_seconds(epoch.time_taken), format_whole_seconds(epoch.time_left),
      metrics ? format_percent(metrics->mean_average_precision) : "",
      metrics && metrics->coco ? format_percent(metrics->coco->ap50_95) : "");
  return row.erase(row.find_last_not_of(' ') + 1);
}

}  // namespace dnv2::report
