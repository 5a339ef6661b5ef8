// Finds objects in whole images, such as files or a video's frames. One that is larger than the
// network's input is seen in tiles.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "detect/detector/detector.h"
#include "image/network_input.h"

namespace dnv2::detect {

class ImageDetector {
 public:
  struct Found {
    std::vector<Detection> objects;  // in the image's own pixels
    std::vector<Trace> traces;       // summed over the tiles
    Seconds time{};
  };

  // `read` and `consume` are called on worker threads, in any order of the images.
  struct Image {
    Size size;
    Size content;  // what it is resized to
    std::function<image::RgbImage()> read;
    std::function<void(Found found)> consume;
    // Called after `consume`, on run()'s thread and in the images' order.
    std::function<void()> finish = [] {};
  };

  // Supplies the next image, or nullopt after the last. It is not called again after that.
  using Source = std::function<std::optional<Image>()>;

  // The network must outlive the detector.
  ImageDetector(const runtime::Network& network, int batch_size, Postprocessing settings,
                image::Filter filter);

  // Detects objects in every image of `source`, which is read only a few batches ahead. The
  // observer is told how many images are finished.
  void run(const Source& source, int threads, const Detector::Observer& observer);

 private:
  struct Passage;
  class Batcher;

  graph::FeatureShape input_;
  image::Filter filter_;
  runtime::BatchShape shape_;
  // One pixel buffer is filled while the predictor uses the others.
  std::array<device::Buffer, runtime::Predictor::kBatchesInFlight + 1> pixels_;
  device::Buffer warps_;
  Detector detector_;
};

}  // namespace dnv2::detect
