#include "model/io/format.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <cmath>

#include "base/json_depth.h"

namespace dnv2::model_io {

std::string format_thresholds(const std::vector<BestThreshold>& thresholds) {
  std::vector<std::string> entries;
  entries.reserve(thresholds.size());
  for (const auto [nms, dbscan] : thresholds) {
    entries.push_back(fmt::format(R"({{"nms":{},"dbscan":{}}})", nms, dbscan));
  }
  return fmt::format("[{}]", fmt::join(entries, ","));
}

std::vector<BestThreshold> parse_thresholds(const std::string& text, std::size_t classes) {
  std::vector<BestThreshold> thresholds;
  if (text.empty()) return thresholds;
  check_json_depth(text);
  try {
    for (const nlohmann::json& entry : nlohmann::json::parse(text)) {
      thresholds.push_back({entry.at("nms"), entry.at("dbscan")});
    }
  } catch (const nlohmann::json::exception&) {
    thresholds.clear();
  }
  const auto is_valid = [](BestThreshold best) {
    return best.nms >= 0 && best.nms <= 1 && best.dbscan >= 0 && std::isfinite(best.dbscan);
  };
  if (thresholds.size() != classes || !std::ranges::all_of(thresholds, is_valid)) {
    throw InputError("its {} is damaged", kThresholdsAttribute);
  }
  return thresholds;
}

}  // namespace dnv2::model_io
