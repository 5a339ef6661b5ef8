#include "data/loader/sampler.h"

#include <algorithm>

namespace dnv2::loader {
namespace {

// Groups frame indices by data source. The frames of each source must be consecutive.
std::vector<std::vector<std::size_t>> frames_by_source(std::span<const data::Frame> frames) {
  std::vector<std::vector<std::size_t>> sources;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    if (i == 0 || frames[i].source != frames[i - 1].source) sources.emplace_back();
    sources.back().push_back(i);
  }
  return sources;
}

}  // namespace

Sampler::Sampler(const spec::Experiment& experiment, std::span<const data::Frame> frames,
                 const LoaderOptions& options)
    : seed_(experiment.random_seed),
      frames_(frames),
      input_(experiment.augmentation.preprocessing.output_size),
      mosaic_epochs_(experiment.augmentation.mosaic_epochs),
      options_(options) {
  if (options.mode == Mode::kTraining) {
    if (experiment.dataset.sampling == spec::Sampling::kEachSource) {
      even_sources_ = frames_by_source(frames);
    }
    move_to(options.start);
  } else {
    position_.sample = range_start(options.rank);
  }
}

int Sampler::steps() const {
  if (options_.mode == Mode::kTraining) {
    return steps_per_epoch(frames_.size(), options_.batch_size, options_.rank_count);
  }
  const std::size_t frames = range_start(options_.rank + 1) - range_start(options_.rank);
  return steps_per_epoch(frames, options_.batch_size, /*rank_count=*/1);
}

std::vector<Pick> Sampler::next() {
  return options_.mode == Mode::kTraining ? next_for_training() : next_for_evaluation();
}

// A step's ranks take consecutive runs of positions, so together they equal one large batch.
std::vector<Pick> Sampler::next_for_training() {
  const std::size_t batch_size = options_.batch_size;
  const std::size_t first = position_.sample + options_.rank * batch_size;
  std::vector<Pick> picks;
  for (std::size_t sample = first; sample < first + batch_size; ++sample) {
    Pick& pick =
        picks.emplace_back(whole(order_[sample % frames_.size()], {position_.epoch, sample}));
    if (mosaics_) pick.tiles = mosaics_->draw(pick.position);
  }
  move_to({position_.epoch, position_.sample + options_.rank_count * batch_size});
  return picks;
}

std::vector<Pick> Sampler::next_for_evaluation() {
  const std::size_t end =
      std::min(position_.sample + options_.batch_size, range_start(options_.rank + 1));
  std::vector<Pick> picks;
  while (position_.sample < end) picks.push_back(whole(position_.sample++));
  return picks;
}

Pick Sampler::whole(std::size_t frame, Position position) const {
  return {frame, position, {{frame, Box::covering(input_)}}};
}

void Sampler::move_to(Position position) {
  if (position.sample >= frames_.size()) position = {position.epoch + 1, 0};
  if (order_.empty() || position.epoch != position_.epoch) {
    order_ = even_sources_.empty() ? epoch_order(seed_, position.epoch, frames_.size())
                                   : even_epoch_order(seed_, position.epoch, even_sources_);
    mosaics_.reset();
    if (position.epoch < mosaic_epochs_) {
      mosaics_ = std::make_unique<MosaicDrawer>(seed_, frames_, order_, input_);
    }
  }
  position_ = position;
}

}  // namespace dnv2::loader
