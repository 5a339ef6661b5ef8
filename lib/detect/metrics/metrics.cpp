#include "detect/metrics/metrics.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <functional>
#include <limits>
#include <numeric>
#include <ranges>

#include "base/liveness.h"

namespace dnv2::detect {
namespace {

constexpr int kTaoRecalls = 11;
constexpr int kCocoRecalls = 101;

// Returns the precision after each match. False detections only lower it, so AP needs no others.
std::vector<double> precision_at_matches(const auto& ranked, const auto& is_match) {
  std::vector<double> precisions;
  for (std::size_t rank = 1; rank <= ranked.size(); ++rank) {
    if (std::invoke(is_match, ranked[rank - 1])) {
      precisions.push_back((precisions.size() + 1.0) / rank);
    }
  }
  return precisions;
}

// Returns the best precision at or beyond each of `levels` evenly spaced recalls from 0 to 1.
std::vector<double> sampled_curve(std::span<const double> precisions, std::int64_t labels,
                                  int levels) {
  std::vector<double> curve(levels);
  double best = 0;
  std::size_t matches = precisions.size();
  for (int level = levels - 1; level >= 0; --level) {
    // Compute the recall as TAO and COCO do, to round as they do: 3 * 0.1 is slightly above 0.3.
    const double recall = level * (1.0 / (levels - 1));
    while (matches > 0 && static_cast<double>(matches) / labels >= recall) {
      best = std::max(best, precisions[--matches]);
    }
    curve[level] = best;
  }
  return curve;
}

double sampled_precision(std::span<const double> precisions, std::int64_t labels, int levels) {
  const std::vector<double> curve = sampled_curve(precisions, labels, levels);
  return std::accumulate(curve.begin(), curve.end(), 0.0) / levels;
}

// Returns TAO's INTEGRATE AP. Each recall step uses the precision at its left end, so the final
// precision is unused. The step to the first match counts only if a false detection precedes it.
double integrated_precision(std::span<const double> precisions, std::int64_t labels,
                            bool starts_with_false_alarm) {
  double sum = 0;
  double best = 0;
  for (auto matches = std::ssize(precisions) - 1; matches >= 1; --matches) {
    best = std::max(best, precisions[matches - 1]);
    sum += best;
  }
  if (starts_with_false_alarm) sum += best;
  return sum / labels;
}

// Returns the exact area under the precision-recall curve: each match adds one recall step, at the
// best precision at or beyond it.
double exact_precision(std::span<const double> precisions, std::int64_t labels) {
  double sum = 0;
  double best = 0;
  for (const double precision : std::views::reverse(precisions)) {
    best = std::max(best, precision);
    sum += best;
  }
  return sum / labels;
}

double average_precision(const spec::Evaluation& rules, std::span<const double> precisions,
                         std::int64_t labels, bool starts_with_false_alarm) {
  if (rules.mode == spec::AveragePrecisionMode::kSample) {
    return sampled_precision(precisions, labels, kTaoRecalls);
  }
  return rules.is_exact ? exact_precision(precisions, labels)
                        : integrated_precision(precisions, labels, starts_with_false_alarm);
}

// Returns a short decimal threshold strictly between two confidences, or `dropped` if none exists.
float threshold_between(float dropped, float kept) {
  for (int digits = 1; digits <= std::numeric_limits<float>::max_digits10; ++digits) {
    const std::string text = fmt::format("{:.{}g}", std::midpoint(dropped, kept), digits);
    float rounded = 0;
    std::from_chars(text.data(), text.data() + text.size(), rounded);
    if (dropped < rounded && rounded < kept) return rounded;
  }
  return dropped;
}

OperatingPoint best_operating_point(std::span<const MatchResult> ranked, std::int64_t labels) {
  OperatingPoint best;
  std::size_t best_count = 0;
  double matches = 0;
  for (std::size_t count = 1; count <= ranked.size(); ++count) {
    if (ranked[count - 1].is_match) ++matches;
    // No threshold can separate equal confidences.
    if (count < ranked.size() && ranked[count].confidence == ranked[count - 1].confidence) continue;
    const double f1 = 2 * matches / (count + labels);
    if (f1 <= best.f1) continue;
    best = {.precision = matches / count, .recall = matches / labels, .f1 = f1};
    best_count = count;
  }
  const float kept = ranked[best_count - 1].confidence;
  const float just_below = kept - std::max(std::abs(kept) / 100, 1e-6F);
  best.threshold = threshold_between(
      best_count < ranked.size() ? ranked[best_count].confidence : just_below, kept);
  return best;
}

ClassMetrics class_metrics(const spec::Experiment& experiment, std::size_t class_index,
                           std::span<const FrameMatches> frames) {
  ClassMetrics metrics{.name = experiment.classes[class_index].name};
  std::vector<MatchResult> ranked;
  std::vector<CocoMatchResult> coco;
  for (const FrameMatches& frame : frames) {
    const ClassMatches& part = frame.at(class_index);
    metrics.labels += part.labels;
    metrics.excluded_labels += part.excluded_labels;
    metrics.excluded_detections += part.excluded_detections;
    ranked.insert(ranked.end(), part.results.begin(), part.results.end());
    coco.insert(coco.end(), part.coco_results.begin(), part.coco_results.end());
  }
  std::ranges::stable_sort(ranked, std::greater{}, &MatchResult::confidence);

  const std::vector<double> precisions = precision_at_matches(ranked, &MatchResult::is_match);
  metrics.detections = std::ssize(ranked);
  metrics.matches = std::ssize(precisions);
  metrics.is_in_mean = metrics.labels > 0 || !experiment.evaluation.is_exact;
  if (metrics.matches > 0) {
    metrics.average_precision = average_precision(experiment.evaluation, precisions, metrics.labels,
                                                  !ranked.front().is_match);
    metrics.precision_curve = sampled_curve(precisions, metrics.labels, kCocoRecalls);
    metrics.best_f1 = best_operating_point(ranked, metrics.labels);
  }
  if (const std::int64_t labels = metrics.labels + metrics.excluded_labels; labels > 0) {
    metrics.coco = coco_precision(std::move(coco), labels);
  }
  return metrics;
}

}  // namespace

double coco_average_precision(std::span<const double> precisions, std::int64_t labels) {
  return sampled_precision(precisions, labels, kCocoRecalls);
}

CocoPrecision coco_precision(std::vector<CocoMatchResult> results, std::int64_t labels) {
  std::ranges::stable_sort(results, std::greater{}, &CocoMatchResult::confidence);
  CocoPrecision coco;
  for (int overlap = 0; overlap < kCocoOverlaps; ++overlap) {
    const auto is_match = [&](const CocoMatchResult& verdict) { return verdict.is_match(overlap); };
    std::vector<CocoMatchResult> counted = results;
    std::erase_if(counted,
                  [&](const CocoMatchResult& verdict) { return verdict.is_ignored(overlap); });
    const double ap = coco_average_precision(precision_at_matches(counted, is_match), labels);
    if (overlap == 0) coco.ap50 = ap;
    coco.ap50_95 += ap / kCocoOverlaps;
  }
  return coco;
}

std::optional<CocoPrecision> mean_of(std::span<const CocoPrecision> classes) {
  if (classes.empty()) return std::nullopt;
  CocoPrecision sum;
  for (const CocoPrecision& target : classes) {
    sum.ap50 += target.ap50;
    sum.ap50_95 += target.ap50_95;
  }
  return CocoPrecision{sum.ap50 / classes.size(), sum.ap50_95 / classes.size()};
}

Metrics compute_metrics(const spec::Experiment& experiment, std::span<const FrameMatches> frames) {
  Metrics metrics;
  double sum = 0;
  for (std::size_t index = 0; index < experiment.classes.size(); ++index) {
    sum += metrics.classes.emplace_back(class_metrics(experiment, index, frames)).average_precision;
    note_progress();
  }
  const auto counted = std::ranges::count(metrics.classes, true, &ClassMetrics::is_in_mean);
  metrics.mean_average_precision = counted > 0 ? sum / counted : 0;
  std::vector<CocoPrecision> coco;
  for (const ClassMetrics& target : metrics.classes) {
    if (target.coco) coco.push_back(*target.coco);
  }
  metrics.coco = mean_of(coco);
  return metrics;
}

std::vector<BestThreshold> best_thresholds(const spec::Experiment& experiment,
                                           const Metrics& metrics) {
  std::vector<BestThreshold> thresholds(metrics.classes.size());
  for (std::size_t i = 0; i < thresholds.size(); ++i) {
    const std::optional<OperatingPoint>& best = metrics.classes[i].best_f1;
    if (!best) continue;
    const bool is_dbscan =
        experiment.classes[i].clustering.algorithm == spec::ClusteringAlgorithm::kDbscan;
    (is_dbscan ? thresholds[i].dbscan : thresholds[i].nms) = std::max(best->threshold, 0.0F);
  }
  return thresholds;
}

}  // namespace dnv2::detect
