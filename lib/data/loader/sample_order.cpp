#include "data/loader/sample_order.h"

#include <numeric>
#include <utility>

#include "base/random.h"

namespace dnv2::loader {
namespace {

// Shuffles by Fisher-Yates, since std::shuffle's result depends on the standard library.
std::vector<std::size_t> shuffled(std::vector<std::size_t> order, Random random) {
  for (std::int64_t last = std::ssize(order) - 1; last > 0; --last) {
    std::swap(order[last], order[random.integer(0, last)]);
  }
  return order;
}

Random random_of_epoch(std::uint64_t seed, int epoch) {
  return Random(seed, RandomUse::kSampleOrder, {static_cast<std::uint64_t>(epoch)});
}

}  // namespace

std::vector<std::size_t> epoch_order(std::uint64_t seed, int epoch, std::size_t frame_count) {
  std::vector<std::size_t> order(frame_count);
  std::iota(order.begin(), order.end(), 0);
  return shuffled(std::move(order), random_of_epoch(seed, epoch));
}

std::vector<std::size_t> even_epoch_order(std::uint64_t seed, int epoch,
                                          std::span<const std::vector<std::size_t>> sources) {
  std::size_t frame_count = 0;
  for (const std::vector<std::size_t>& frames : sources) frame_count += frames.size();

  // The data sources supply samples in turn, and the rotation carries on from epoch to epoch.
  std::vector<std::size_t> order;
  std::vector<std::vector<std::size_t>> passes(sources.size());
  for (std::size_t turn = epoch * frame_count; order.size() < frame_count; ++turn) {
    const std::size_t source = turn % sources.size();
    const std::size_t drawn = turn / sources.size();
    const std::size_t length = sources[source].size();
    if (passes[source].empty() || drawn % length == 0) {
      passes[source] = shuffled(sources[source],
                                Random(seed, RandomUse::kSampleOrder, {source, drawn / length}));
    }
    order.push_back(passes[source][drawn % length]);
  }
  return shuffled(std::move(order), random_of_epoch(seed, epoch));
}

}  // namespace dnv2::loader
