#include "commands/export/histogram.h"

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

// Returns the summed squared error, in squared bin widths, when the range ends after `kept` bins.
double squared_error(std::span<const std::int64_t> counts, int kept) {
  const double step = kept / (kLevels - 1.0);
  double sum = std::reduce(counts.begin(), counts.begin() + kept, 0.0) * step * step / 12;
  for (int bin = kept; bin < std::ssize(counts); ++bin) {
    const double clipped = bin + 0.5 - kept;
    sum += static_cast<double>(counts[bin]) * clipped * clipped;
  }
  return sum;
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

std::span<const std::int64_t> MagnitudeHistogram::used_bins() const {
  const int used = largest_ == 0 ? 0 : static_cast<int>(largest_ / bin_width_) + 1;
  return std::span(counts_).first(std::min(used, kBins));
}

float MagnitudeHistogram::range_with_least(const auto& loss) const {
  auto best = static_cast<int>(used_bins().size());
  double least = std::numeric_limits<double>::infinity();
  for (int kept = best; kept >= kLevels; --kept) {
    if (const double next = loss(kept); next < least) {
      least = next;
      best = kept;
    }
  }
  return std::min(static_cast<float>(best * bin_width_), largest_);
}

float MagnitudeHistogram::least_error_range() const {
  return range_with_least([&](int kept) { return squared_error(used_bins(), kept); });
}

float MagnitudeHistogram::entropy_range() const {
  const std::span<const std::int64_t> counts = used_bins();
  const double total = std::reduce(counts.begin(), counts.end(), 0.0);
  std::vector<double> entropy_terms(counts.size());
  std::ranges::transform(counts, entropy_terms.begin(), times_log);
  return range_with_least([&](int kept) { return divergence(counts, entropy_terms, kept, total); });
}

}  // namespace dnv2::exporter
