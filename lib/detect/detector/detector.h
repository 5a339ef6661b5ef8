// From batches of pixels to boxes. Evaluation, inference and export all detect through this class.
#pragma once

#include <functional>
#include <optional>
#include <span>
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
    std::vector<Detection> detections;  // in pixels of the network's input
    std::vector<Trace> traces;          // by class
    Seconds time{};                     // this image's part of its batch's time, loading included
  };

  struct Batch {
    // Must stay unchanged until two more batches have been asked for.
    runtime::Images images;
    std::size_t count = 0;  // a last batch may use only its first images
    // Called for each image, on worker threads and in any order.
    std::function<void(std::size_t image, Result result)> consume;
    // Called on run()'s thread, batch after batch, once all the calls of `consume` have returned.
    std::function<void()> finish = [] {};
  };

  // Returns nothing after the last batch.
  using Source = std::function<std::optional<Batch>()>;
  // Called after each batch with the number of images so far. If it returns false, the run ends
  // with the batch that is already on the device.
  using Observer = std::function<bool(std::size_t images_done)>;

  // The network must outlive the detector. Each run uses the weights that it has at the time.
  Detector(const runtime::Network& network, const runtime::BatchShape& batch,
           Postprocessing settings)
      : predictor_(network, batch), settings_(std::move(settings)) {}

  // Queues each batch before it collects the one before, so that the device never idles. `threads`
  // workers cluster and consume the collected one meanwhile.
  void run(const Source& source, int threads, const Observer& observer);

  // Detects in a batch of one image, on this thread.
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
