// Stores the training curves of report.html, as one line of JSON per epoch. status.json cannot
// serve for this, since `evaluate` overwrites it.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

namespace dnv2::report {

inline constexpr const char* kHistoryFile = "report.jsonl";

struct EpochRecord {
  int epoch = 0;
  double loss = 0;
  double learning_rate = 0;
  // The validation cost and APs are set only if the epoch was validated. APs are from 0 to 1.
  std::optional<double> validation_cost;
  std::optional<double> mean_average_precision;
  std::optional<double> coco_ap50_95;
};

// Returns the recorded epochs. A missing file has none.
std::vector<EpochRecord> read_history(const std::filesystem::path& file);

// Removes the epochs after `epochs_done`, which a resumed run will repeat, and any line truncated
// by a crash. Returns the remaining epochs. A missing file has none.
std::vector<EpochRecord> rewind_history(const std::filesystem::path& file, int epochs_done);

void append_to_history(const std::filesystem::path& file, const EpochRecord& record);

}  // namespace dnv2::report
