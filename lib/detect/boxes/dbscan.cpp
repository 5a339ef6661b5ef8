#include "detect/boxes/dbscan.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "detect/boxes/overlap.h"
#include "detect/boxes/overlap_index.h"

namespace dnv2::detect {
namespace {

// DBSCAN over the distance 1 - IoU, with each candidate weighted by its coverage.
class DensityScan {
 public:
  DensityScan(std::span<const Detection> candidates, const spec::Clustering& settings, Trace& trace)
      : candidates_(candidates),
        settings_(settings),
        trace_(trace),
        iou_floor_(1 - settings.dbscan_eps - 1e-6F),
        all_(candidates),
        unassigned_(all_) {}

  std::vector<DenseCluster> run() && {
    std::vector<DenseCluster> clusters;
    std::vector<bool> is_assigned(candidates_.size());
    for (int seed = 0; seed < std::ssize(candidates_); ++seed) {
      if (is_assigned[seed] || !is_core(seed)) continue;
      std::vector<int> members = grow_from(seed);
      for (const int member : members) is_assigned[member] = true;
      const Detection merged = merge(members);
      const float height = merged.box.height();
      trace_.density.passed += std::ssize(members);
      if (trace_.cluster_height.note(height, height > settings_.minimum_bounding_box_height)) {
        clusters.push_back({merged, std::move(members)});
      }
    }
    trace_.density.seen += std::ssize(candidates_);
    return clusters;
  }

 private:
  bool are_neighbours(const Box& box, int other) const {
    return 1 - area_iou(box, candidates_[other].box) <= settings_.dbscan_eps;
  }

  bool is_core(int index) {
    const Box& box = candidates_[index].box;
    const double needed = std::max(settings_.dbscan_min_samples, 1.0F);
    double weight = 0;
    for (const int other : all_.near(box, iou_floor_)) {
      if (!are_neighbours(box, other)) continue;
      weight += candidates_[other].confidence;
      if (weight >= needed) return true;
    }
    trace_.density.merge({.best = static_cast<float>(weight)});
    return false;
  }

  std::vector<int> grow_from(int seed) {
    std::vector<int> members;
    const auto is_seed = [&](int index) { return index == seed; };
    unassigned_.take(candidates_[seed].box, iou_floor_, is_seed, members);
    for (std::size_t next = 0; next < members.size(); ++next) {
      if (!is_core(members[next])) continue;
      const Box& box = candidates_[members[next]].box;
      const auto is_neighbour = [&](int index) { return are_neighbours(box, index); };
      unassigned_.take(box, iou_floor_, is_neighbour, members);
    }
    std::ranges::sort(members);
    return members;
  }

  Detection merge(std::span<const int> members) const {
    double total = 0;
    for (const int member : members) total += candidates_[member].confidence;
    const auto mean = [&](float Box::* edge) {
      double sum = 0;
      for (const int member : members) {
        sum += double{candidates_[member].confidence} * (candidates_[member].box.*edge);
      }
      return static_cast<float>(sum / total);
    };
    return {candidates_.front().class_index,
            {mean(&Box::x1), mean(&Box::y1), mean(&Box::x2), mean(&Box::y2)},
            static_cast<float>(total)};
  }

  std::span<const Detection> candidates_;
  const spec::Clustering& settings_;
  Trace& trace_;
  float iou_floor_;  // just below the lowest IoU at which two boxes are neighbours
  OverlapIndex all_;
  // The boxes in no cluster yet. Searching only these avoids quadratic time on many similar boxes.
  OverlapIndex unassigned_;
};

}  // namespace

std::vector<DenseCluster> find_dense_clusters(std::span<const Detection> candidates,
                                              const spec::Clustering& settings, Trace& trace) {
  return DensityScan(candidates, settings, trace).run();
}

}  // namespace dnv2::detect
