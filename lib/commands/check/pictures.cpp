#include <opencv2/core.hpp>
#include <opencv2/imgproc.hpp>

#include <array>
#include <cstdint>
#include <vector>

#include "base/error.h"
#include "base/ledger.h"
#include "base/log.h"
#include "commands/check/images.h"
#include "compute/runtime/device_array.h"
#include "data/loader/loader.h"
#include "detect/targets/loss_mask.h"
#include "image/encode.h"

namespace dnv2::check {
namespace {

constexpr int kLeastPictureWidth = 640;  // smaller inputs are enlarged to fit class names
constexpr double kCellOpacity = 0.35;

// Returns a class's colour, as RGB.
cv::Scalar color_of(int class_index) {
  static const std::array<cv::Scalar, 6> colors = {
      {{0, 255, 0}, {255, 0, 255}, {0, 255, 255}, {255, 255, 0}, {255, 0, 0}, {0, 128, 255}}};
  return colors.at(class_index % colors.size());
}

// Returns the batch's first image as the network sees it in training, after augmentation.
cv::Mat warped_image(const device::Images& batch, const spec::Preprocessing& input,
                     device::Backend& backend) {
  const device::Shape shape{1, input.output_size.height, input.output_size.width,
                            backend.image_channels(input.channels)};
  runtime::DeviceArray<std::uint8_t> pixels(backend, batch.pixels.size());
  runtime::DeviceArray<device::ImageWarp> warps(backend, batch.warps.size());
  runtime::DeviceArray<device::Mosaic> mosaics(backend, 1);
  const runtime::DeviceArray<float> output(backend, shape.elements());
  pixels.write(batch.pixels);
  warps.write(batch.warps);
  mosaics.write(std::array{batch.mosaics.empty() ? device::Mosaic{} : batch.mosaics.front()});
  const device::PreparedOperation warp = backend.prepare(device::Warp{
      pixels.data(), input.channels, warps.data(), {output.data(), shape}, mosaics.data()});
  warp();

  const std::vector<float> values = output.read();
  std::vector<cv::Mat> planes;
  cv::split(cv::Mat(values).reshape(shape.channels, shape.height), planes);
  planes.resize(input.channels);  // drops the backend's padding channels
  cv::Mat image;
  cv::merge(input.channels == 1 ? std::vector(3, planes[0]) : planes, image);
  image.convertTo(image, CV_8U, 255);
  return image;
}

void tint_cells(cv::Mat& image, std::span<const device::CellTarget> targets, Size grid,
                float frame_weight) {
  const auto corner = [&](int column, int row) {
    return cv::Point(column * image.cols / grid.width, row * image.rows / grid.height);
  };
  for (int index = 0; index < std::ssize(targets); ++index) {
    const device::CellTarget& target = targets[index];
    const int column = index % grid.width;
    const int row = index / grid.width % grid.height;
    cv::Mat cell = image(cv::Rect(corner(column, row), corner(column + 1, row + 1)));
    if (const double opacity = kCellOpacity * target.coverage; opacity > 0) {
      cell = cell * (1 - opacity) + color_of(index / grid.area()) * opacity;
    }
    if (target.coverage_mask != frame_weight || target.box_mask != frame_weight) {
      cv::line(cell, {0, cell.rows}, {cell.cols, 0}, cv::Scalar::all(255));
    }
  }
}

void outline_labels(cv::Mat& image, const spec::Experiment& experiment,
                    std::span<const LabelledBox> labels, int zoom) {
  for (const auto& [class_index, box] : labels) {
    const cv::Point corner(cvRound(zoom * box.x1), cvRound(zoom * box.y1));
    cv::rectangle(image, corner, {cvRound(zoom * box.x2), cvRound(zoom * box.y2)},
                  color_of(class_index));
    // A dark edge keeps the name readable on any image.
    for (const int thickness : {3, 1}) {
      cv::putText(image, experiment.classes[class_index].name, corner + cv::Point(3, 12),
                  cv::FONT_HERSHEY_SIMPLEX, 0.4,
                  thickness > 1 ? cv::Scalar() : color_of(class_index), thickness, cv::LINE_AA);
    }
  }
}

// Returns the next batch, or null if its image is missing or damaged, which is reported elsewhere.
const loader::Batch* next_sample(loader::Loader& loader) {
  try {
    return &loader.next();
  } catch (const InputError&) {
    return nullptr;
  }
}

}  // namespace

void draw_samples(const spec::Experiment& experiment, std::span<const data::Frame> frames,
                  Size grid, device::Backend& backend, const Options& options) {
  const spec::Preprocessing& input = experiment.augmentation.preprocessing;
  const int zoom = divide_up(kLeastPictureWidth, input.output_size.width);
  const auto path_of = [&](int index) {
    return options.pictures_folder / fmt::format("sample-{:03}.png", index);
  };
  Ledger ledger(options.pictures_folder, "check", "give --pictures another folder",
                Durability::kCached);
  for (int index = 0; index < options.picture_count; ++index) ledger.require(path_of(index));

  loader::Loader loader(experiment, frames, backend, {.grid = grid});
  for (int index = 0; index < options.picture_count; ++index) {
    const loader::Batch* batch = next_sample(loader);
    if (batch == nullptr) continue;
    const loader::Sample& sample = batch->samples.front();
    cv::Mat image = warped_image(batch->images, input, backend);
    cv::resize(image, image, {}, zoom, zoom, cv::INTER_NEAREST);
    // Targets that are assigned from predictions do not exist yet, so only their masks are shown.
    std::vector targets(batch->labels.targets.begin(), batch->labels.targets.end());
    targets.resize(experiment.classes.size() * grid.area());
    detect::apply_masks(sample.masks, grid, targets);
    tint_cells(image, targets, grid, frames[sample.frame].weight);
    outline_labels(image, experiment, sample.boxes, zoom);

    ledger.write(path_of(index), image::encode_image(image, ".png"));
    log::info("Drew {} from {}{}", path_of(index).string(), frames[sample.frame].image_path,
              batch->images.mosaics.empty() ? "" : ", perhaps with three others");
  }
}

}  // namespace dnv2::check
