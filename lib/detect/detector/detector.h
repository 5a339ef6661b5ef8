// Turns batches of images into detections. Evaluation, inference and export all use this class.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/stopwatch.h"
#include "compute/runtime/predictor.h"
#include "detect/boxes/clustering.h"

namespace dnv2::detect {

class Detector {
 public:
  // What was found in one image.
  struct Result {
    device::Predictions predictions;
    std::vector<Detection> detections;  // boxes in pixels of the network's input
    std::vector<Trace> traces;          // each class's counts for explaining a low AP
    Seconds time{};                     // the batch's time per image, including loading
  };

  struct Batch {
    // The pixels must stay unchanged until the source has been asked for two more batches.
    runtime::Images images;
    std::size_t count = 0;  // images in use, which may be fewer in the last batch
    // Called for each image, on worker threads and in any order.
    std::function<void(std::size_t image, Result result)> consume;
    // Finishes a batch after all its `consume` calls. Called on run()'s thread, in batch order.
    std::function<void()> finish = [] {};
  };

  // Supplies the next batch, or nullopt after the last one.
  using Source = std::function<std::optional<Batch>()>;
  // Called after each batch with the number of images done. Returning false stops the run after the
  // batch that is already queued on the device.
  using Observer = std::function<bool(std::size_t images_done)>;

  // The network must outlive the detector. Each run uses the weights that it has at the time.
  Detector(const runtime::Network& network, const runtime::BatchShape& batch,
           Postprocessing settings)
      : predictor_(network, batch), settings_(std::move(settings)) {}

  // Detects objects in every batch of `source`. To keep the device busy, each batch is queued
  // before the previous one is collected. `threads` workers cluster and consume the results.
  void run(const Source& source, int threads, const Observer& observer);

  // Detects objects in a batch of one image, on the calling thread.
  Result detect(const runtime::Images& image) {
    return postprocess(predictor_.predict(image).front(), {});
  }

 private:
  Result postprocess(device::Predictions predictions, Seconds time) const;

  runtime::Predictor predictor_;
  Postprocessing settings_;
};

// Clips the boxes to `content`, the part of the network's input that an image fills, and scales
// them to the image's own size.
std::vector<Detection> in_source_pixels(std::vector<Detection> objects, Size content, Size source);

}  // namespace dnv2::detect
