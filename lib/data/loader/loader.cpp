#include "data/loader/loader.h"

#include <algorithm>
#include <functional>
#include <future>
#include <stdexcept>
#include <utility>

#include "base/worker_pool.h"
#include "data/loader/augmentation.h"
#include "data/loader/boxes.h"
#include "data/loader/image_cache.h"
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

// Returns the most pixels that one batch can have. When sources are sampled equally, a batch may be
// all copies of the largest frame; otherwise no frame repeats until every other has been used.
std::size_t max_batch_pixels(std::span<const data::Frame> frames, std::size_t batch_size,
                             spec::Sampling sampling) {
  std::vector<std::size_t> areas;
  areas.reserve(frames.size());
  for (const data::Frame& frame : frames) areas.push_back(frame.size.area());
  std::ranges::sort(areas, std::greater{});
  if (sampling == spec::Sampling::kEachSource) return batch_size * areas.front();
  std::size_t total = 0;
  for (std::size_t i = 0; i < batch_size; ++i) total += areas[i % areas.size()];
  return total;
}

}  // namespace

Footprint footprint_of(const spec::Experiment& experiment, std::span<const data::Frame> frames,
                       const LoaderOptions& options) {
  const std::size_t pixel_bytes =
      max_batch_pixels(frames, options.batch_size, experiment.dataset.sampling) *
      experiment.augmentation.preprocessing.channels;
  const std::size_t targets = options.batch_size * experiment.classes.size() * options.grid.area();
  return {pixel_bytes, slot_count(options) * (pixel_bytes + targets * sizeof(device::CellTarget))};
}

// A ring of batch buffers: batch n lives in slot n % size. The caller's thread lays out each batch
// from the recorded image sizes, before any file is opened, and the workers fill it in.
class Loader::Pipeline {
 public:
  Pipeline(const spec::Experiment& experiment, std::span<const data::Frame> frames,
           device::Backend& backend, const LoaderOptions& options)
      : augmentation_(experiment.augmentation),
        seed_(experiment.random_seed),
        frames_(frames),
        options_(options),
        channels_(augmentation_.preprocessing.channels),
        canvas_(canvas_size(augmentation_.preprocessing, frames)),
        targets_per_image_(experiment.classes.size() * options.grid.area()),
        max_pixel_bytes_(footprint_of(experiment, frames, options).max_pixel_bytes),
        images_(frames, static_cast<int>(channels_), options.cache,
                augmentation_.preprocessing.pixel_range),
        rasterizer_(experiment, options.grid),
        masker_(experiment, options.grid),
        sampler_(experiment, frames, options),
        slots_(slot_count(options)),
        workers_(options.threads) {
    for (Slot& slot : slots_) allocate(slot, backend);
    schedule_ahead();
  }

  int steps() const { return sampler_.steps(); }
  std::size_t max_pixel_bytes() const { return max_pixel_bytes_; }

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
    device::Buffer pixels;
    device::Buffer warps;
    device::Buffer targets;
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
  std::size_t bytes_of(Size image) const { return channels_ * image.area(); }

  void allocate(Slot& slot, device::Backend& backend) const {
    const std::size_t images = options_.batch_size;
    const std::size_t targets = images * targets_per_image_;
    slot.pixels = backend.allocate_host(max_pixel_bytes_);
    slot.warps = backend.allocate_host(images * sizeof(device::ImageWarp));
    slot.targets = backend.allocate_host(targets * sizeof(device::CellTarget));
    slot.batch.warps = {slot.warps.data<device::ImageWarp>(), images};
    slot.batch.targets = {slot.targets.data<device::CellTarget>(), targets};
  }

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
    std::size_t offset = 0;
    for (std::size_t image = 0; image < picks.size(); ++image) {
      slot.tasks.emplace_back(workers_.submit(
          [=, this, &slot, pick = picks[image]] { load(slot, image, offset, pick); }));
      offset += bytes_of(frames_[picks[image].frame].size);
    }
    for (std::size_t image = picks.size(); image < slot.batch.warps.size(); ++image) {
      offset += fill_blank(slot, image, offset);
    }
    slot.batch.pixels = {slot.pixels.data<std::uint8_t>(), offset};
  }

  // Decodes one image into a slot, and computes its warp and targets. Runs on a worker thread.
  void load(Slot& slot, std::size_t image, std::size_t offset, const Pick& pick) const {
    const data::Frame& frame = frames_[pick.frame];
    images_.read(pick.frame, {slot.pixels.data<std::uint8_t>() + offset, bytes_of(frame.size)});

    const Draws draws =
        is_training() ? draw_augmentation(augmentation_, seed_, pick.position) : Draws{};
    device::ImageWarp& warp = slot.warps.data<device::ImageWarp>()[image];
    warp = make_warp(augmentation_, frame.size, canvas_, draws);
    warp.offset = offset;
    warp.noise = draw_noise(seed_, pick.position);

    Sample& sample = slot.batch.samples[image];
    sample = {pick.frame, network_labels(augmentation_.preprocessing, warp, frame.boxes)};
    rasterizer_.rasterize(sample.boxes, targets_of(slot, image));

    std::vector<spec::MaskRegion> regions = frame.regions;
    for (spec::MaskRegion& region : regions) region.box = to_network(warp, region.box);
    masker_.mask(sample.boxes, regions, frame.weight, targets_of(slot, image));
    for (IgnoredBox ignored : frame.ignored) {
      ignored.box = to_network(warp, ignored.box);
      masker_.ignore(ignored, targets_of(slot, image));
    }
  }

  // Pads a short batch with an image of one black pixel. Returns the bytes that it uses.
  std::size_t fill_blank(Slot& slot, std::size_t image, std::size_t offset) const {
    constexpr Size kPixel{1, 1};
    std::fill_n(slot.pixels.data<std::uint8_t>() + offset, bytes_of(kPixel), 0);
    slot.warps.data<device::ImageWarp>()[image] = {
        .offset = offset, .stored = kPixel, .content = kPixel, .canvas = canvas_};
    std::ranges::fill(targets_of(slot, image), device::CellTarget{});
    return bytes_of(kPixel);
  }

  std::span<device::CellTarget> targets_of(Slot& slot, std::size_t image) const {
    return {slot.targets.data<device::CellTarget>() + image * targets_per_image_,
            targets_per_image_};
  }

  const spec::Augmentation augmentation_;
  const std::uint64_t seed_;
  const std::span<const data::Frame> frames_;
  const LoaderOptions options_;
  const std::size_t channels_;
  const Size canvas_;
  const std::size_t targets_per_image_;
  const std::size_t max_pixel_bytes_;
  const ImageCache images_;
  const detect::Rasterizer rasterizer_;
  const detect::LossMasker masker_;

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

std::size_t Loader::max_pixel_bytes() const { return pipeline_->max_pixel_bytes(); }

const Batch& Loader::next() { return pipeline_->next(); }

void Loader::check_next() const { pipeline_->check_next(); }

}  // namespace dnv2::loader
