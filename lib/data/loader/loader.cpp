#include "data/loader/loader.h"

#include <algorithm>
#include <functional>
#include <future>
#include <optional>
#include <stdexcept>
#include <utility>

#include "base/worker_pool.h"
#include "data/loader/composer.h"
#include "data/loader/per_image.h"
#include "data/loader/sampler.h"
#include "detect/targets/loss_mask.h"
#include "detect/targets/rasterizer.h"

namespace dnv2::loader {
namespace {

// The caller may hold the batch it was just given and the one before.
constexpr std::size_t kHeldBatches = 2;

// Counts the batch buffers: those the caller holds, plus enough to keep every thread busy and to
// absorb one slow image.
std::size_t slot_count(const LoaderOptions& options) {
  return kHeldBatches + 1 + divide_up(options.threads, options.batch_size);
}

// Returns the most bytes that a batch's own frames can have. When sources are sampled equally, they
// may all be the largest; otherwise no frame repeats until every other has been used.
std::size_t most_own_bytes(std::span<const std::size_t> largest_first, std::size_t batch_size,
                           spec::Sampling sampling) {
  if (sampling == spec::Sampling::kEachSource) return batch_size * largest_first.front();
  std::size_t total = 0;
  for (std::size_t i = 0; i < batch_size; ++i) total += largest_first[i % largest_first.size()];
  return total;
}

bool assigns_targets(const spec::Experiment& experiment) {
  return experiment.training.loss.kind == LossKind::kAligned;
}

std::size_t targets_per_image(const spec::Experiment& experiment, Size grid) {
  return assigns_targets(experiment) ? 0 : experiment.classes.size() * grid.area();
}

// Returns room for the labels of an input whose every tile shows the fullest frame.
device::LabelRoom room_for(const spec::Experiment& experiment, std::span<const data::Frame> frames,
                           Size grid, int tiles) {
  device::LabelRoom room;
  if (!assigns_targets(experiment)) return room;
  const detect::LossMasker masker(experiment, grid);
  for (const data::Frame& frame : frames) {
    const int masks =
        masker.most_masks({{}, frame.weight, frame.boxes, frame.regions, frame.ignored});
    room.objects = std::max(room.objects, tiles * static_cast<int>(frame.boxes.size()));
    room.masks = std::max(room.masks, tiles * masks);
  }
  return room;
}

}  // namespace

Footprint footprint_of(const spec::Experiment& experiment, std::span<const data::Frame> frames,
                       const LoaderOptions& options) {
  std::vector<std::size_t> bytes;
  bytes.reserve(frames.size());
  for (const data::Frame& frame : frames)
    bytes.push_back(batched_bytes(experiment.augmentation.preprocessing, frame));
  std::ranges::sort(bytes, std::greater{});

  const std::size_t images = options.batch_size;
  const bool has_mosaics =
      options.mode == Mode::kTraining && experiment.augmentation.mosaic_epochs > 0;
  const int tiles = has_mosaics ? kMosaicTiles : 1;
  const device::BatchShape batch{options.batch_size,
                                 most_own_bytes(bytes, images, experiment.dataset.sampling) +
                                     (tiles - 1) * images * bytes.front(),
                                 has_mosaics, room_for(experiment, frames, options.grid, tiles)};
  const std::size_t label_bytes =
      targets_per_image(experiment, options.grid) * sizeof(device::CellTarget) +
      batch.room.objects * sizeof(LabelledBox) + batch.room.masks * sizeof(device::MaskedCells);
  return {batch, slot_count(options) * (batch.max_pixel_bytes + images * label_bytes)};
}

// A ring of batch buffers: batch n lives in slot n % size. The caller's thread lays out each batch
// from the recorded image sizes, before any file is opened, and the workers fill it in.
class Loader::Pipeline {
 public:
  Pipeline(const spec::Experiment& experiment, std::span<const data::Frame> frames,
           device::Backend& backend, const LoaderOptions& options)
      : options_(options),
        shape_(footprint_of(experiment, frames, options).batch),
        channels_(experiment.augmentation.preprocessing.channels),
        composer_(experiment, frames, options),
        sampler_(experiment, frames, options),
        workers_(options.threads) {
    if (!assigns_targets(experiment)) rasterizer_.emplace(experiment, options.grid);
    for (std::size_t index = 0; index < slot_count(options); ++index) {
      slots_.emplace_back(backend, shape_, targets_per_image(experiment, options.grid));
    }
    schedule_ahead();
  }

  int steps() const { return sampler_.steps(); }
  const device::BatchShape& shape() const { return shape_; }

  const Batch& next() {
    if (!has_batch(delivered_)) throw std::logic_error("the evaluation pass has no more batches");
    schedule_ahead();
    const Slot& slot = slots_[delivered_++ % slots_.size()];
    finish(slot);
    return slot.batch;
  }

  void check_next() const {
    if (has_batch(delivered_)) finish(slots_[delivered_ % slots_.size()]);
  }

 private:
  // The memory of one batch. Each image's task writes only that image's part of it.
  struct Slot {
    Slot(device::Backend& backend, const device::BatchShape& shape, std::size_t targets_each)
        : pixels(backend, 1, shape.max_pixel_bytes),
          warps(backend, shape.images, 1),
          mosaics(backend, shape.images, shape.has_mosaics ? 1 : 0),
          targets(backend, shape.images, targets_each),
          objects(backend, shape.images, shape.room.objects),
          masks(backend, shape.images, shape.room.masks),
          batch{{{}, warps.all(), mosaics.all()}, {targets.all(), objects.all(), masks.all()}} {}

    PerImage<std::uint8_t> pixels;  // one part, since the images differ in size
    PerImage<device::ImageWarp> warps;
    PerImage<device::Mosaic> mosaics;
    PerImage<device::CellTarget> targets;
    PerImage<LabelledBox> objects;
    PerImage<device::MaskedCells> masks;
    Batch batch;
    std::vector<std::shared_future<void>> tasks;
  };

  // Waits for all of a slot's tasks before rethrowing an error, so none runs when it is reused.
  static void finish(const Slot& slot) {
    for (const std::shared_future<void>& task : slot.tasks) task.wait();
    for (const std::shared_future<void>& task : slot.tasks) task.get();
  }

  bool is_training() const { return options_.mode == Mode::kTraining; }
  bool has_batch(std::size_t index) const { return is_training() || std::cmp_less(index, steps()); }

  // Schedules a batch into every free slot. The slot of the batch last delivered is not free.
  void schedule_ahead() {
    while (scheduled_ + 1 < delivered_ + slots_.size() && has_batch(scheduled_)) {
      schedule(slots_[scheduled_++ % slots_.size()]);
    }
  }

  void schedule(Slot& slot) {
    const std::vector<Pick> picks = sampler_.next();
    slot.batch.samples.resize(picks.size());
    slot.batch.end = sampler_.position();
    slot.tasks.clear();
    const std::span<std::uint8_t> pixels = slot.pixels.of(0);
    std::size_t offset = 0;
    for (std::size_t image = 0; image < picks.size(); ++image) {
      slot.tasks.emplace_back(workers_.submit([=, this, &slot, pick = picks[image]] {
        Composition input = composer_.compose(pick, pixels, offset);
        store(input, slot, image);
        slot.batch.samples[image] = std::move(input.sample);
      }));
      offset += composer_.pixel_bytes_of(picks[image]);
    }
    for (std::size_t image = picks.size(); std::cmp_less(image, shape_.images); ++image) {
      store(composer_.blank(pixels, offset), slot, image);
      offset += channels_;
    }
    slot.batch.images.pixels = pixels.first(offset);
  }

  void store(const Composition& input, Slot& slot, std::size_t image) const {
    slot.warps.of(image).front() = input.warp;
    if (shape_.has_mosaics) slot.mosaics.of(image).front() = input.mosaic;
    if (rasterizer_) {
      rasterizer_->rasterize(input.sample.boxes, slot.targets.of(image));
      detect::apply_masks(input.sample.masks, options_.grid, slot.targets.of(image));
    } else {
      slot.objects.set(image, input.sample.boxes, device::kNoObject);
      slot.masks.set(image, input.sample.masks);
    }
  }

  const LoaderOptions options_;
  const device::BatchShape shape_;
  const std::size_t channels_;
  const Composer composer_;
  std::optional<detect::Rasterizer> rasterizer_;  // absent if the device assigns the targets

  Sampler sampler_;
  std::size_t scheduled_ = 0;
  std::size_t delivered_ = 0;
  std::vector<Slot> slots_;
  WorkerPool workers_;  // declared last, so that no task outlives the members it uses
};

Loader::Loader(const spec::Experiment& experiment, std::span<const data::Frame> frames,
               device::Backend& backend, const LoaderOptions& options) {
  if (frames.empty() || options.threads < 1 || options.batch_size < 1) {
    throw std::invalid_argument("a loader needs frames, a thread and a batch size");
  }
  pipeline_ = std::make_unique<Pipeline>(experiment, frames, backend, options);
}

Loader::~Loader() = default;

int Loader::steps() const { return pipeline_->steps(); }

const device::BatchShape& Loader::shape() const { return pipeline_->shape(); }

const Batch& Loader::next() { return pipeline_->next(); }

void Loader::check_next() const { pipeline_->check_next(); }

}  // namespace dnv2::loader
