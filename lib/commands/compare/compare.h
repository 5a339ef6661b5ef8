// The compare command: sets training runs side by side.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "report/history.h"
#include "report/table.h"

namespace dnv2::compare {

struct Run {
  std::string name;
  std::vector<report::EpochRecord> history;  // has at least one epoch
  std::map<std::string, std::string> settings;
  std::optional<double> gigaflops;  // absent if the run's models are gone

  // These return the last validated epoch and the best one. Neither has an mAP if none was
  // validated.
  report::EpochRecord last() const;
  report::EpochRecord best() const;
};

// Reads a results folder of train, even while it runs. Throws InputError for any other folder.
Run read_run(const std::filesystem::path& folder);

// Each returns a row of headings, and then a row for each run or for each setting that differs.
std::vector<report::TableRow> score_rows(std::span<const Run> runs);
std::vector<report::TableRow> setting_rows(std::span<const Run> runs);

// Returns a page with both tables, and the runs' curves.
std::string format_page(std::span<const Run> runs);

// Prints both tables, and writes the page to `file`.
void print_result(std::span<const Run> runs, const std::filesystem::path& file);

}  // namespace dnv2::compare
