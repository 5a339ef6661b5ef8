#include "data/calibration/calibration_images.h"

#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "base/error.h"
#include "compute/runtime/device_array.h"
#include "data/loader/loader.h"
#include "image/network_input.h"
#include "image/planes.h"

namespace dnv2::data {
namespace {

template <typename T>
std::vector<T> shuffled(std::vector<T> items, std::uint64_t seed) {
  std::vector<T> result;
  for (const std::size_t index : loader::epoch_order(seed, /*epoch=*/0, items.size())) {
    result.push_back(std::move(items[index]));
  }
  return result;
}

// Preprocesses frames one at a time, with the data loader and the device's warp operation.
class FrameReader {
 public:
  FrameReader(spec::Experiment experiment, std::vector<Frame> frames,
              const graph::FeatureShape& input, device::Backend& backend)
      : experiment_(std::move(experiment)),
        frames_(std::move(frames)),
        channels_(input.channels),
        loader_(experiment_, frames_, backend,
                {.mode = loader::Mode::kEvaluation, .grid = {1, 1} /* no target is read */}),
        pixels_(backend, loader_.shape().max_pixel_bytes),
        warp_(backend, 1),
        image_(backend, std::size_t{1} * input.size.area() * channels_),
        run_warp_(backend.prepare(
            device::Warp{pixels_.data(),
                         channels_,
                         warp_.data(),
                         {image_.data(), {1, input.size.height, input.size.width, channels_}}})) {}

  std::vector<float> next() {
    const loader::Batch& batch = loader_.next();
    pixels_.upload(batch.images.pixels);
    warp_.upload(batch.images.warps);
    run_warp_();
    return image::to_planes(image_.read(), channels_);
  }

 private:
  spec::Experiment experiment_;
  std::vector<Frame> frames_;
  int channels_;
  loader::Loader loader_;
  runtime::DeviceArray<std::uint8_t> pixels_;
  runtime::DeviceArray<device::ImageWarp> warp_;
  runtime::DeviceArray<float> image_;
  device::PreparedOperation run_warp_;
};

// Returns whether an image is random noise: in a real one, neighbouring pixels are correlated.
bool is_noise(const std::vector<float>& image) {
  constexpr double kLeastCorrelation = 0.1;
  const double mean = std::reduce(image.begin(), image.end(), 0.0) / image.size();
  double variance = 0;
  double covariance = 0;
  for (std::size_t i = 1; i < image.size(); ++i) {
    variance += (image[i] - mean) * (image[i] - mean);
    covariance += (image[i] - mean) * (image[i - 1] - mean);
  }
  return covariance < kLeastCorrelation * variance;
}

std::string describe_input(const graph::FeatureShape& shape) {
  return fmt::format("{}x{} with {} channels", shape.size.width, shape.size.height, shape.channels);
}

}  // namespace

model_io::ImageStream images_of_dataset(const spec::Experiment& experiment, Split split,
                                        device::Backend& backend) {
  const spec::Preprocessing& preprocessing = experiment.augmentation.preprocessing;
  const graph::FeatureShape input{preprocessing.channels, preprocessing.output_size};
  std::vector<Frame> frames = load_split(experiment, split);
  if (split == Split::kTraining) {
    frames = shuffled(std::move(frames), experiment.random_seed);
  }
  const auto count = static_cast<int>(frames.size());
  const auto reader = std::make_shared<FrameReader>(experiment, std::move(frames), input, backend);
  return {input, count, [reader] { return reader->next(); }};
}

model_io::ImageStream images_in_folder(const std::filesystem::path& folder,
                                       const graph::FeatureShape& input,
                                       const detect::Fitting& fitting,
                                       std::optional<PixelRange> pixel_range) {
  const std::vector<image::ImageFile> files =
      shuffled(image::list_images(folder, pixel_range), /*seed=*/0);
  return {input, static_cast<int>(files.size()), [=, index = 0]() mutable {
            const image::ImageFile& file = files.at(index++);
            const Size content = fitting.content_within(file.size, input.size);
            return image::to_planes(
                image::to_network_input(image::read_rgb(file), content, input.size, input.channels,
                                        fitting.filter()),
                input.channels);
          }};
}

model_io::ImageStream images_in_tensorfile(const std::filesystem::path& file,
                                           const graph::FeatureShape& input) {
  const model_io::ImageStream probe = model_io::read_tensorfile(file);
  if (probe.shape != input) {
    throw InputError(
        "{} has images of {}, and the model takes {}; make another with calibration_tensorfile",
        file.string(), describe_input(probe.shape), describe_input(input));
  }
  if (is_noise(probe.next())) {
    throw InputError(
        "{} holds random noise, as TAO writes when it finds no images. Ranges from it would be "
        "wrong; remove it, and give -e or --cal_image_dir",
        file.string());
  }
  return model_io::read_tensorfile(file);
}

}  // namespace dnv2::data
