#include "commands/export/int8_search.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "commands/export/agreement.h"
#include "commands/export/encoding.h"

namespace dnv2::exporter {
namespace {

// Names a tensor for which no candidate's range is near its values on the check's images, if any.
std::optional<std::string> find_misfit(const Deployment& deployment,
                                       const std::vector<RangeSet>& candidates,
                                       const SelfCheck& check, device::Backend& backend) {
  // On similar images, a tensor's largest value stays within a small factor.
  float worst = 4;
  std::optional<std::string> misfit;
  for (const auto& [name, largest] :
       largest_magnitudes(float_graph_of(deployment), check.sample(), backend)) {
    if (!candidates.front().ranges.contains(name)) continue;
    float range = 0;
    for (const RangeSet& each : candidates) range = std::max(range, each.ranges.at(name));
    if (const float ratio = std::max(largest / range, range / largest); ratio > worst) {
      worst = ratio;
      misfit = fmt::format(
          "The INT8 ranges do not fit the images: {} reaches {:.3g}, and has a range of {:.3g}. "
          "Calibrate on images like those that the model will see, with --cal_image_dir{}",
          name, largest, range, is_quantized(deployment.graph) ? " and --force_ptq" : "");
    }
  }
  return misfit;
}

}  // namespace

std::vector<RangeSet> ranked_calibrations(const Deployment& deployment,
                                          const CalibrationImages& images,
                                          device::Backend& backend) {
  const auto compared = std::min<std::ptrdiff_t>(std::ssize(images.first), 32);
  const Agreement agreement(deployment.graph,
                            {images.first.begin(), images.first.begin() + compared}, backend);
  std::multimap<double, RangeSet, std::greater<>> ranked;
  for (RangeSet& each : calibrate(float_graph_of(deployment), images, backend)) {
    const double value = agreement.of(each.ranges);
    ranked.emplace(value, std::move(each));
  }
  std::vector<RangeSet> candidates;
  std::vector<std::string> figures;
  for (auto& [value, candidate] : ranked) {
    figures.push_back(fmt::format("{}% by {}", format_percent(value), candidate.method));
    candidates.push_back(std::move(candidate));
  }
  log::info("The INT8 outputs agree with the float ones to {}", fmt::join(figures, ", "));
  return candidates;
}

Int8Choice search_ranges(const Request& request, const Deployment& deployment,
                         const std::vector<RangeSet>& candidates, const SelfCheck& check,
                         device::Backend& backend) {
  std::optional<Int8Choice> best;
  std::string best_way;
  const auto is_settled_by = [&](const graph::Ranges& ranges, const std::string& way) {
    Verdict verdict = check.judge(encode_qdq(request, deployment, ranges));
    log::info("INT8 has a mAP of {:.1f}, against {:.1f}, with the ranges {}", verdict.exported.ap50,
              verdict.trained.ap50, way);
    if (!best || verdict.is_close() || verdict.loss() < best->verdict.loss()) {
      best = {ranges, std::move(verdict)};
      best_way = way;
    }
    return best->verdict.is_close();
  };
  for (const auto& [method, ranges] : candidates) {
    if (is_settled_by(ranges, fmt::format("by {}", method))) return *best;
  }

  // Layers in floating point would hide a bad calibration, at a lasting cost in speed.
  if (auto misfit = find_misfit(deployment, candidates, check, backend)) {
    best->cause = std::move(*misfit);
    return *best;
  }

  graph::Ranges ranges = candidates.front().ranges;
  const std::vector<std::string> tensors =
      Agreement(deployment.graph, check.sample(), backend).by_sensitivity(ranges);
  // With more than half of its tensors in floating point, it would be INT8 in name only.
  for (std::size_t count = 1; count <= tensors.size() / 2; count *= 2) {
    const auto spared = std::span(tensors).first(count);
    for (const std::string& name : spared) ranges.erase(name);
    const std::string way = fmt::format("by {}, and with {} in floating point",
                                        candidates.front().method, fmt::join(spared, ", "));
    if (is_settled_by(ranges, way)) return *best;
  }
  log::info("The best of those has the ranges {}", best_way);
  best->cause =
      "INT8 is too coarse for this model, even with its most sensitive layers in floating point. "
      "Export with --data_type fp16, or train with enable_qat";
  return *best;
}

}  // namespace dnv2::exporter
