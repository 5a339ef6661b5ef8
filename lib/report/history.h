// The curves of report.html, kept in a file with a line of JSON for each epoch. status.json would
// not do, since `evaluate` overwrites it.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

namespace dnv2::report {

struct EpochRecord {
  int epoch = 0;
  double loss = 0;
  double learning_rate = 0;
  // If the epoch was validated. The APs are from 0 to 1.
  std::optional<double> validation_cost;
  std::optional<double> mean_average_precision;
  std::optional<double> coco_ap50_95;
};

// Removes from the file the epochs after `epochs_done`, which a resumed run will repeat, and a line
// that a crash has cut short. Returns what is left. A missing file has no epochs.
std::vector<EpochRecord> rewind_history(const std::filesystem::path& file, int epochs_done);

void append_to_history(const std::filesystem::path& file, const EpochRecord& record);

}  // namespace dnv2::report
