#include "commands/export/agreement.h"

#include <algorithm>
#include <map>
#include <utility>

#include "commands/export/deployment.h"
#include "commands/export/qdq.h"
#include "detect/boxes/overlap.h"

namespace dnv2::exporter {

Agreement::Agreement(const graph::Graph& graph, std::vector<Pixels> images,
                     device::Backend& backend)
    : graph_(graph), images_(std::move(images)), backend_(backend) {
  Runner runner(backend, without_quantization(graph));
  for (const Pixels& image : images_) exact_.push_back(runner.predict(image));
}

double Agreement::of(const graph::Ranges& ranges) const {
  const detect::Decoder decoder{graph_.input_shape().size, kDeployedCoding, detect::kInference};
  Runner runner(backend_, to_qdq(graph_, ranges).graph);
  double shared = 0;
  double total = 0;
  for (std::size_t i = 0; i < images_.size(); ++i) {
    const device::Predictions& exact = exact_[i];
    const device::Predictions rounded = runner.predict(images_[i]);
    for (int target = 0; target < exact.classes; ++target) {
      for (int cell = 0; cell < exact.grid.area(); ++cell) {
        const auto box_of = [&](const device::Predictions& outputs) {
          return decoder.decode(exact.grid, cell, outputs.box_at(target, cell));
        };
        const auto [lower, higher] =
            std::minmax({exact.coverage_at(target, cell), rounded.coverage_at(target, cell)});
        // Squaring keeps the many background cells from outweighing the objects.
        shared += lower * lower * detect::area_iou(box_of(exact), box_of(rounded));
        total += higher * higher;
      }
    }
  }
  return total > 0 && shared >= 0 ? shared / total : 0;
}

std::vector<std::string> Agreement::by_sensitivity(const graph::Ranges& ranges) const {
  std::multimap<double, std::string> ranked;
  for (const auto& [name, range] : ranges_of(to_qdq(graph_, ranges).graph)) {
    ranked.emplace(of({{name, range}}), name);
  }
  std::vector<std::string> names;
  names.reserve(ranked.size());
  for (const auto& [agreement, name] : ranked) names.push_back(name);
  return names;
}

}  // namespace dnv2::exporter
