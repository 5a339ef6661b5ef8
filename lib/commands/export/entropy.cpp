#include "commands/export/entropy.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

namespace dnv2::exporter {
namespace {

constexpr int kLevels = 128;

double times_log(double count) { return count > 0 ? count * std::log(count) : 0; }

// Returns the KL divergence of P from Q when the range ends after `kept` bins. P is those bins,
// with the clipped counts added to the last. Q is the unclipped bins merged into 128 levels, each
// spread evenly over its non-empty bins. `entropy_terms` holds times_log() of each count.
double divergence(std::span<const std::int64_t> counts, std::span<const double> entropy_terms,
                  int kept, double total) {
  const double clipped = std::reduce(counts.begin() + kept, counts.end(), 0.0);
  double sum = std::reduce(entropy_terms.begin(), entropy_terms.begin() + kept - 1) +
               times_log(static_cast<double>(counts[kept - 1]) + clipped);
  for (int level = 0; level < kLevels; ++level) {
    const int first = level * kept / kLevels;
    const auto bins = counts.subspan(first, (level + 1) * kept / kLevels - first);
    const double mass = std::reduce(bins.begin(), bins.end(), 0.0);
    const double added = level == kLevels - 1 ? clipped : 0;
    if (mass + added == 0) continue;
    if (mass == 0) return std::numeric_limits<double>::infinity();
    const auto in_use =
        std::ssize(bins) - std::ranges::count(bins, 0) + (added > 0 && bins.back() == 0 ? 1 : 0);
    sum -= (mass + added) * std::log(mass / static_cast<double>(in_use));
  }
  return sum / total + std::log(1 - clipped / total);
}

}  // namespace

void MagnitudeHistogram::add(std::span<const float> values) {
  for (const float value : values) largest_ = std::max(largest_, std::abs(value));
  if (largest_ == 0) return;
  widen_for(largest_);
  const double bins_per_unit = 1 / bin_width_;
  for (const float value : values) {
    const int bin = std::min(static_cast<int>(std::abs(value) * bins_per_unit), kBins - 1);
    counts_[bin] += value != 0 ? 1 : 0;
  }
}

void MagnitudeHistogram::widen_for(float magnitude) {
  if (bin_width_ == 0) bin_width_ = double{magnitude} / kBins;
  for (; bin_width_ * kBins < magnitude; bin_width_ *= 2) {
    for (int bin = 1; bin < kBins; ++bin) counts_[bin / 2] += std::exchange(counts_[bin], 0);
  }
}

float MagnitudeHistogram::best_range() const {
  if (largest_ == 0) return 0;
  const int used = std::min(static_cast<int>(largest_ / bin_width_) + 1, kBins);
  const auto counts = std::span(counts_).first(used);
  const double total = std::reduce(counts.begin(), counts.end(), 0.0);
  std::vector<double> entropy_terms(used);
  std::ranges::transform(counts, entropy_terms.begin(), times_log);

  int best = used;
  double least = std::numeric_limits<double>::infinity();
  for (int kept = used; kept >= kLevels; --kept) {
    const double loss = divergence(counts, entropy_terms, kept, total);
    if (loss < least) {
      least = loss;
      best = kept;
    }
  }
  return std::min(static_cast<float>(best * bin_width_), largest_);
}

}  // namespace dnv2::exporter
