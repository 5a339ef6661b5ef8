// Compares clustering, which skips most pairs of boxes, with textbook algorithms that skip none.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <vector>

#include "base/random.h"
#include "detect/boxes/clustering.h"
#include "detect/boxes/overlap.h"

namespace dnv2::detect {
namespace {

using Cells = std::vector<Detection>;

Cells by_confidence(Cells cells) {
  std::ranges::stable_sort(cells, std::greater{}, &Detection::confidence);
  return cells;
}

std::vector<Cells> plain_clusters(const Cells& cells, const spec::Clustering& settings) {
  const int count = static_cast<int>(cells.size());
  std::vector<std::vector<int>> neighbours(count);
  std::vector<bool> is_core(count);
  for (int a = 0; a < count; ++a) {
    double weight = 0;
    for (int b = 0; b < count; ++b) {
      if (1 - area_iou(cells[a].box, cells[b].box) > settings.dbscan_eps) continue;
      neighbours[a].push_back(b);
      weight += cells[b].confidence;
    }
    is_core[a] = weight >= settings.dbscan_min_samples;
  }

  std::vector<int> cluster_of(count, -1);
  int opened = 0;
  const std::function<void(int)> join = [&](int cell) {
    if (cluster_of[cell] >= 0) return;
    cluster_of[cell] = opened;
    if (is_core[cell]) std::ranges::for_each(neighbours[cell], std::ref(join));
  };
  for (int cell = 0; cell < count; ++cell) {
    if (cluster_of[cell] >= 0 || !is_core[cell]) continue;
    join(cell);
    ++opened;
  }

  std::vector<Cells> clusters(opened);
  for (int cell = 0; cell < count; ++cell) {
    if (cluster_of[cell] >= 0) clusters[cluster_of[cell]].push_back(cells[cell]);
  }
  return clusters;
}

Detection weighted_mean(const Cells& members) {
  double total = 0;
  for (const Detection& member : members) total += member.confidence;
  Detection mean{.confidence = static_cast<float>(total)};
  for (const auto edge : {&Box::x1, &Box::y1, &Box::x2, &Box::y2}) {
    double sum = 0;
    for (const Detection& member : members) sum += double{member.confidence} * (member.box.*edge);
    mean.box.*edge = static_cast<float>(sum / total);
  }
  return mean;
}

Cells plain_nms(const Cells& cells, const spec::Clustering& settings) {
  Cells kept;
  for (const Detection& cell : by_confidence(cells)) {
    const auto hides_it = [&](const Detection& better) {
      return pixel_iou(better.box, cell.box) > settings.nms_iou_threshold;
    };
    if (cell.confidence > settings.nms_confidence_threshold &&
        std::ranges::none_of(kept, hides_it)) {
      kept.push_back(cell);
    }
  }
  return kept;
}

Cells plain_clustering(const Cells& cells, const spec::Clustering& settings) {
  if (settings.algorithm == spec::ClusteringAlgorithm::kNms) return plain_nms(cells, settings);
  Cells means;
  Cells pool;
  for (const Cells& members : plain_clusters(cells, settings)) {
    const Detection mean = weighted_mean(members);
    if (mean.box.height() <= settings.minimum_bounding_box_height) continue;
    if (mean.confidence < settings.dbscan_confidence_threshold) continue;
    means.push_back(mean);
    pool.insert(pool.end(), members.begin(), members.end());
  }
  return settings.algorithm == spec::ClusteringAlgorithm::kHybrid ? plain_nms(pool, settings)
                                                                  : by_confidence(means);
}

// Returns random candidates, from tiny boxes to ones that fill the image, similar or scattered.
// Blocks of cells predict the same object, and whole-pixel coordinates produce exact ties.
Cells random_cells(Random& random) {
  const double reach = std::pow(10, random.uniform(0.3, 2.4));
  const double scatter = reach * std::pow(10, random.uniform(-2, 0.3));
  const bool is_whole = random.chance(0.3);
  const auto block = static_cast<int>(16 * random.integer(1, 4));
  const auto edge = [&](int pixel, int side) {
    const int anchor = pixel - pixel % block;
    const double position = anchor + side * (reach + scatter * random.normal());
    return static_cast<float>(is_whole ? std::round(position) : position);
  };
  Cells cells;
  for (int y = 0; y < 96; y += 16) {
    for (int x = 0; x < 320; x += 16) {
      const Box box{edge(x, -1), edge(y, -1), edge(x, 1), edge(y, 1)};
      cells.push_back({0, box.clipped_to(Size{320, 96}), random.integer(1, 64) / 64.0F});
    }
  }
  return cells;
}

void expect_same_detections(spec::ClusteringAlgorithm algorithm) {
  constexpr std::array kThresholds = {0.0F, 0.01F, 0.15F, 0.3F,  0.4F,
                                      0.5F, 0.6F,  0.75F, 0.99F, 1.0F};
  constexpr int kTrials = 300;
  int eventful_trials = 0;
  for (int seed = 0; seed < kTrials; ++seed) {
    Random random(seed);
    const auto threshold = [&] { return kThresholds[random.integer(0, kThresholds.size() - 1)]; };
    const spec::Clustering settings{.algorithm = algorithm,
                                    .minimum_bounding_box_height = seed % 5,
                                    .dbscan_eps = threshold(),
                                    .dbscan_min_samples = 1.0F + seed % 3,
                                    .dbscan_confidence_threshold = 0.9F,
                                    .nms_confidence_threshold = 0.125F,
                                    .nms_iou_threshold = threshold()};
    const Cells cells = random_cells(random);
    const Cells want = plain_clustering(cells, settings);
    ASSERT_EQ(cluster(cells, settings), want) << "seed " << seed;
    eventful_trials += want.size() > 1 ? 1 : 0;
  }
  EXPECT_GT(eventful_trials, kTrials / 5);
}

TEST(AllPairs, Dbscan) { expect_same_detections(spec::ClusteringAlgorithm::kDbscan); }
TEST(AllPairs, Nms) { expect_same_detections(spec::ClusteringAlgorithm::kNms); }
TEST(AllPairs, Hybrid) { expect_same_detections(spec::ClusteringAlgorithm::kHybrid); }

}  // namespace
}  // namespace dnv2::detect
