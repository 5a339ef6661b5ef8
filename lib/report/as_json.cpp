#include "report/as_json.h"

#include <algorithm>

#include "base/json.h"

namespace dnv2::report {
namespace {

void add_coco(Json& entry, const std::optional<detect::CocoPrecision>& coco) {
  entry["ap50"] = coco ? Json(100 * coco->ap50) : Json();
  entry["ap50_95"] = coco ? Json(100 * coco->ap50_95) : Json();
}

Json class_as_json(const detect::ClassMetrics& target) {
  Json entry = {{"name", target.name},
                {"labels", target.labels},
                {"ap", target.is_in_mean ? Json(100 * target.average_precision) : Json()}};
  add_coco(entry, target.coco);
  entry["best_f1"] = nullptr;
  if (const auto& best = target.best_f1) {
    entry["best_f1"] = {{"threshold", best->threshold},
                        {"f1", 100 * best->f1},
                        {"precision", 100 * best->precision},
                        {"recall", 100 * best->recall}};
  }
  return entry;
}

void add_errors(Json& whole, const spec::Experiment& experiment,
                const evaluation::ErrorAnalysis& errors) {
  for (std::size_t kind = 0; kind < errors.costs.size(); ++kind) {
    std::string name(detect::kErrorKindNames.at(kind));
    std::ranges::replace(name, ' ', '_');
    whole["lost_ap50"][name] = 100 * errors.costs.at(kind);
  }
  for (const detect::SizePrecision& size : errors.sizes) {
    add_coco(whole["sizes"][size.name] = {{"labels", size.labels}}, size.coco);
  }
  const auto name_of = [&](int index) {
    return index == detect::kNoClass ? Json() : Json(experiment.classes[index].name);
  };
  whole["confusion"] = Json::array();
  for (const auto& [pair, count] : errors.confusion) {
    whole["confusion"].push_back(
        {{"label", name_of(pair.first)}, {"found", name_of(pair.second)}, {"count", count}});
  }
  whole["suspects"] = errors.suspects.size();
}

}  // namespace

Json as_json(const spec::Experiment& experiment, const evaluation::Evaluation& evaluation) {
  Json whole = {{"map", 100 * evaluation.metrics.mean_average_precision}};
  add_coco(whole, evaluation.metrics.coco);
  for (const detect::ClassMetrics& target : evaluation.metrics.classes) {
    whole["classes"].push_back(class_as_json(target));
  }
  add_errors(whole, experiment, evaluation.errors);
  return whole;
}

Json as_json(std::span<const EpochRecord> history) {
  Json epochs = Json::array();
  for (const EpochRecord& record : history) {
    epochs.push_back({{"epoch", record.epoch},
                      {"loss", record.loss},
                      {"learning_rate", record.learning_rate},
                      {"map", percent_or_null(record.mean_average_precision)},
                      {"ap50_95", percent_or_null(record.coco_ap50_95)}});
  }
  return epochs;
}

}  // namespace dnv2::report
