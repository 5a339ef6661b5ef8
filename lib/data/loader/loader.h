// Batches, prepared ahead of time by worker threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/geometry.h"
#include "compute/device/backend.h"
#include "compute/device/batch_layout.h"
#include "data/loader/sample_order.h"
#include "data/records/split.h"
#include "spec/experiment.h"

namespace dnv2::loader {

struct Sample {
  std::size_t frame = 0;           // an index into the loader's frames
  std::vector<LabelledBox> boxes;  // in network pixels
};

// The spans lie in the backend's host memory, ready for upload().
struct Batch {
  std::span<const std::uint8_t> pixels;         // only the bytes in use
  std::span<const device::ImageWarp> warps;     // one an image; to_network() maps a box with it
  std::span<const device::CellTarget> targets;  // [image][class][row][column]
  std::vector<Sample> samples;                  // the real images; any after them are blank
  Position end;  // in training, where the next step starts; sample 0 means that an epoch ended

  std::span<const device::CellTarget> targets_of(std::size_t image) const {
    const std::size_t count = targets.size() / warps.size();
    return targets.subspan(image * count, count);
  }
};

enum class Mode {
  // Endless, shuffled and augmented. Batches are full: an epoch's last wraps round its order.
  kTraining,
  // One pass, in order, over this rank's share: a run of consecutive frames, which may be empty.
  kEvaluation,
};

struct LoaderOptions {
  Mode mode = Mode::kTraining;
  int batch_size = 1;  // of one rank
  Size grid;           // of the network's output
  int threads = 1;
  int rank = 0;
  int rank_count = 1;
  Position start;  // of training
  // Memory for an ImageCache of the frames. Loaders of the same frames may share it.
  std::span<std::byte> cache;
};

struct Footprint {
  std::size_t max_pixel_bytes = 0;  // no batch has more in `pixels`
  std::size_t host_bytes = 0;       // of all the batches that a loader holds
};

Footprint footprint_of(const spec::Experiment& experiment, std::span<const data::Frame> frames,
                       const LoaderOptions& options);

// Use it from one thread. What a position yields depends on the seed alone, not on the options.
class Loader {
 public:
  // `frames` must not be empty. It and `backend` must outlive the loader.
  Loader(const spec::Experiment& experiment, std::span<const data::Frame> frames,
         device::Backend& backend, const LoaderOptions& options);
  // Waits only for the images that are being decoded. Finish any upload first.
  ~Loader();

  // The batches in a whole epoch, or in this rank's evaluation pass.
  int steps() const;

  // No batch has more bytes in `pixels`.
  std::size_t max_pixel_bytes() const;

  // The batch stays valid during the following call, so its upload may still be in flight then; the
  // call after that reuses it. Throws what went wrong with an image of this batch.
  const Batch& next();

  // Waits for the batch that next() will give, and throws what that would.
  void check_next() const;

 private:
  class Pipeline;
  std::unique_ptr<Pipeline> pipeline_;
};

}  // namespace dnv2::loader
