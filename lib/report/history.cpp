#include "report/history.h"

#include <nlohmann/json.hpp>

#include <array>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

#include "base/files.h"
#include "report/append_only_file.h"

namespace dnv2::report {
namespace {

constexpr std::array kValidationFigures = {
    std::pair{"validation_cost", &EpochRecord::validation_cost},
    std::pair{"mean_average_precision", &EpochRecord::mean_average_precision},
    std::pair{"coco_ap50_95", &EpochRecord::coco_ap50_95}};

// Returns the number under `key`, or nullopt if it is absent or null (as non-finite ones are).
std::optional<double> number_at(const nlohmann::json& entry, const char* key) {
  const auto found = entry.find(key);
  if (found == entry.end() || !found->is_number()) return std::nullopt;
  return found->get<double>();
}

std::optional<EpochRecord> parse_epoch(const std::string& line) {
  const auto entry = nlohmann::json::parse(line, nullptr, /*allow_exceptions=*/false);
  const double epoch = number_at(entry, "epoch").value_or(0);
  if (epoch < 1 || epoch > std::numeric_limits<int>::max()) return std::nullopt;
  EpochRecord record{static_cast<int>(epoch), number_at(entry, "loss").value_or(NAN),
                     number_at(entry, "learning_rate").value_or(NAN)};
  for (const auto& [key, figure] : kValidationFigures) record.*figure = number_at(entry, key);
  return record;
}

}  // namespace

std::vector<EpochRecord> read_history(const std::filesystem::path& file) {
  std::vector<EpochRecord> records;
  for (const std::string& line : whole_lines(file)) {
    if (const auto record = parse_epoch(line)) records.push_back(*record);
  }
  return records;
}

std::vector<EpochRecord> rewind_history(const std::filesystem::path& file, int epochs_done) {
  filter_lines(file, [&](const std::string& line) {
    const std::optional<EpochRecord> record = parse_epoch(line);
    return !record || record->epoch <= epochs_done;
  });
  return read_history(file);
}

void append_to_history(const std::filesystem::path& file, const EpochRecord& record) {
  nlohmann::json entry = {
      {"epoch", record.epoch}, {"loss", record.loss}, {"learning_rate", record.learning_rate}};
  for (const auto& [key, figure] : kValidationFigures) {
    if (record.*figure) entry[key] = *(record.*figure);
  }
  append_to_file(file, entry.dump() + '\n');
}

}  // namespace dnv2::report
