#include "training/preflight/label_counts.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <set>

#include "data/loader/boxes.h"
#include "data/loader/crops.h"
#include "detect/boxes/clustering.h"
#include "detect/metrics/matching.h"
#include "detect/targets/rasterizer.h"

namespace dnv2::training {
namespace {

using detect::Detection;

std::vector<Detection> covered_cells(const detect::Decoder& decoder, Size grid, int class_index,
                                     std::span<const device::CellTarget> targets) {
  std::vector<Detection> cells;
  for (int cell = 0; cell < std::ssize(targets); ++cell) {
    const device::CellTarget& target = targets[cell];
    if (target.coverage == 0) continue;
    cells.push_back({class_index, decoder.decode(grid, cell, target.box), target.coverage});
  }
  return cells;
}

// Counts the labels that no grid cell is trained to predict. Each cell counts for the label nearest
// to its target box.
std::size_t count_without_cell(std::span<const Box> labels, std::span<const Detection> cells) {
  std::set<const Box*> owners;
  for (const Detection& cell : cells) {
    owners.insert(&*std::ranges::min_element(labels, {}, [&](const Box& label) {
      return std::abs(label.x1 - cell.box.x1) + std::abs(label.y1 - cell.box.y1) +
             std::abs(label.x2 - cell.box.x2) + std::abs(label.y2 - cell.box.y2);
    }));
  }
  return labels.size() - owners.size();
}

}  // namespace

std::vector<LabelCounts> count_labels(const spec::Experiment& experiment,
                                      std::span<const data::Frame> frames, Size grid,
                                      std::size_t step) {
  const detect::Rasterizer rasterizer(experiment, grid);
  const detect::Decoder decoder = detect::decoder_for(experiment);
  std::vector<LabelCounts> label_counts(experiment.classes.size());
  std::vector<device::CellTarget> targets(label_counts.size() * grid.area());
  const spec::Preprocessing& input = experiment.augmentation.preprocessing;
  Random random(experiment.random_seed, RandomUse::kCrop);

  for (std::size_t index = 0; index < frames.size(); index += step) {
    data::Frame frame = frames[index];
    if (input.tiles) {
      frame = loader::draw_crop(frame, input.output_size, loader::draw_focus(frame, random), random)
                  .part;
    }
    const auto labels = loader::network_labels(input, frame);
    rasterizer.rasterize(labels, targets);
    std::map<int, std::vector<Box>> boxes_of_class;
    for (const auto& [class_index, box] : labels) boxes_of_class[class_index].push_back(box);

    std::vector<Detection> detections;
    for (const auto& [class_index, boxes] : boxes_of_class) {
      std::vector<Detection> cells =
          covered_cells(decoder, grid, class_index,
                        std::span(targets).subspan(class_index * grid.area(), grid.area()));
      label_counts[class_index].labels += boxes.size();
      label_counts[class_index].without_cell += count_without_cell(boxes, cells);

      const spec::Clustering& clustering = experiment.classes[class_index].clustering;
      std::erase_if(cells, [&](const Detection& cell) {
        return cell.confidence <= clustering.coverage_threshold;
      });
      std::ranges::copy(detect::cluster(cells, clustering), std::back_inserter(detections));
    }

    const detect::FrameMatches matches =
        detect::match_frame(experiment, loader::scored_labels(experiment, frame), detections);
    for (std::size_t i = 0; i < label_counts.size(); ++i) {
      label_counts[i].scored += matches[i].labels;
      label_counts[i].findable +=
          std::ranges::count(matches[i].results, true, &detect::MatchResult::is_match);
    }
  }
  return label_counts;
}

}  // namespace dnv2::training
