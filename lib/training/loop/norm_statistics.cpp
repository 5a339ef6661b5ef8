#include "training/loop/norm_statistics.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <vector>

namespace dnv2::training {
namespace {

// Batch-norm statistics are measured on an eighth of the frames, within these bounds. That is
// cheap, since a forward pass costs a third of a training step.
constexpr std::size_t kFewestSampledImages = 32;
constexpr std::size_t kMostSampledImages = 512;

struct StatisticsSum {
  Halt halt;
  int batches = 0;
  // Sums of each batch norm's means and mean squares, laid out like its means and variances.
  std::vector<double> values;

  static auto fields(auto& self) { return std::tie(self.halt, self.batches, self.values); }

  void add(const std::vector<double>& more, int more_batches) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] += more.at(i);
    batches += more_batches;
  }
};

std::size_t sample_size(std::size_t frames, bool is_full) {
  return std::min(
      std::clamp(is_full ? frames : frames / 8, kFewestSampledImages, kMostSampledImages), frames);
}

std::vector<double> moments_of(const std::vector<float>& statistics,
                               const runtime::Learner& learner) {
  std::vector<double> moments(statistics.begin(), statistics.end());
  for (const auto& [mean, variance, fraction] : learner.measured_channels()) {
    moments[variance] += moments[mean] * moments[mean];
  }
  return moments;
}

// Converts summed moments to means and variances, which include the spread between batch means.
std::vector<float> statistics_of(StatisticsSum sum, const runtime::Learner& learner) {
  std::vector<double>& moments = sum.values;
  for (double& value : moments) value /= sum.batches;
  for (const auto& [mean, variance, fraction] : learner.measured_channels()) {
    moments[variance] = std::max(moments[variance] - moments[mean] * moments[mean], 0.0);
  }
  return {moments.begin(), moments.end()};
}

}  // namespace

Halt measure_norm_statistics(const spec::Experiment& experiment,
                             std::span<const data::Frame> frames, loader::LoaderOptions options,
                             int epoch, runtime::Network& network, runtime::Learner& learner,
                             comm::Ranks& ranks) {
  if (learner.measured_channels().empty()) return {};
  options.batch_size = experiment.training.batch_size;
  options.start = {.epoch = epoch};
  const spec::Training& training = experiment.training;
  const bool is_full = training.measures_last_statistics_fully && epoch + 1 == training.num_epochs;
  const int batches = loader::steps_per_epoch(sample_size(frames.size(), is_full),
                                              options.batch_size, ranks.size());

  StatisticsSum own{.values = std::vector<double>(network.statistics().size())};
  own.halt = Halt::from([&] {
    loader::Loader loader(experiment, frames, network.backend(), options);
    for (int index = 0; index < batches && requested_stop() == 0; ++index) {
      const loader::Batch& batch = loader.next();
      const std::vector<float> values = learner.statistics_of(batch.images);
      // As in training, a batch that overflows is skipped.
      if (std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
        own.add(moments_of(values, learner), 1);
      }
    }
  });

  StatisticsSum all{.values = std::vector<double>(own.values.size())};
  for (const StatisticsSum& part : ranks.gather(comm::Collective::kMergeStatistics, own)) {
    all.halt.merge(part.halt);
    all.add(part.values, part.batches);
  }
  if (all.halt || all.batches == 0) return all.halt;
  network.set_statistics(statistics_of(all, learner));
  return {};
}

}  // namespace dnv2::training
