// The data loader, whose worker threads prepare batches ahead of time.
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
  std::size_t frame = 0;           // an index into the loader's frames; a mosaic has three more
  std::vector<LabelledBox> boxes;  // the labels, in pixels of the network's input
  std::vector<device::MaskedCells> masks;
};

// One batch. Its spans point into the backend's host memory, ready for upload().
struct Batch {
  device::Images images;  // the decoded pixels, and how to resize and augment them
  device::Labels labels;
  std::vector<Sample> samples;  // the real images, without blank padding ones
  Position end;  // in training, where the next step starts; sample 0 means that an epoch ended

  device::Labels labels_of(std::size_t image) const {
    return labels.part(image, images.warps.size());
  }
};

enum class Mode {
  // Training repeats forever, shuffled and augmented. Each epoch wraps to fill its last batch.
  kTraining,
  // Evaluation makes one ordered pass over this rank's range of frames, which may be empty.
  kEvaluation,
};

struct LoaderOptions {
  Mode mode = Mode::kTraining;
  int batch_size = 1;  // images per rank
  Size grid;           // the network's output size, in cells
  int threads = 1;
  int rank = 0;
  int rank_count = 1;
  Position start;  // where training starts or resumes
  // Memory for an ImageCache of the frames. Loaders of the same frames may share it.
  std::span<std::byte> cache;
};

struct Footprint {
  device::BatchShape batch;
  std::size_t host_bytes = 0;  // memory for all the batches that a loader holds
};

Footprint footprint_of(const spec::Experiment& experiment, std::span<const data::Frame> frames,
                       const LoaderOptions& options);

// Produces batches for one calling thread. The frame and augmentation at each Position depend on
// the seed alone, not on the batch size or the number of threads or ranks.
class Loader {
 public:
  // `frames` must not be empty. It and `backend` must outlive the loader.
  Loader(const spec::Experiment& experiment, std::span<const data::Frame> frames,
         device::Backend& backend, const LoaderOptions& options);
  // Waits only for the images that are being decoded. Finish any upload first.
  ~Loader();

  // Returns the number of batches in an epoch, or in this rank's evaluation pass.
  int steps() const;

  // Returns the shape of the batches.
  const device::BatchShape& shape() const;

  // Returns the next batch, or rethrows the error from loading one of its images. The batch stays
  // valid through the following call, so its upload may overlap that; the call after reuses it.
  const Batch& next();

  // Waits for the next batch without consuming it, and throws any error that next() would.
  void check_next() const;

 private:
  class Pipeline;
  std::unique_ptr<Pipeline> pipeline_;
};

}  // namespace dnv2::loader
