#include "commands/export/calibration_source.h"

#include <algorithm>
#include <cstdint>
#include <system_error>

#include "base/error.h"
#include "base/log.h"
#include "data/calibration/calibration_images.h"
#include "image/planes.h"

namespace dnv2::exporter {
namespace {

model_io::ImageStream original_images(const Calibration& settings, const Deployment& deployment,
                                      device::Backend& backend) {
  const graph::FeatureShape input = deployment.graph.input_shape();
  if (!settings.image_folder.empty()) {
    log::info("The calibration images are from {}", settings.image_folder.string());
    return data::images_in_folder(settings.image_folder, input, deployment.fitting,
                                  deployment.pixel_range);
  }
  constexpr const char* kOtherSources = "--cal_image_dir, or a tensorfile with --cal_data_file";
  if (!deployment.experiment) {
    throw InputError(
        "calibration needs real images{}. Give the training spec with -e, a folder with {}",
        settings.tensorfile.empty()
            ? ""
            : fmt::format(", and there is no {}", settings.tensorfile.string()),
        kOtherSources);
  }
  log::info("The calibration images are from the spec's training frames");
  spec::Experiment experiment = *deployment.experiment;
  experiment.augmentation.preprocessing.output_size = input.size;
  try {
    return data::images_of_dataset(experiment, data::Split::kTraining, backend);
  } catch (const InputError& error) {
    throw InputError(
        "{}\n{}To calibrate without that dataset, give a folder with {}", error.what(),
        experiment.source.folder.empty()
            ? ""
            : "If the model has left its results folder, give the training spec with -e. ",
        kOtherSources);
  }
}

model_io::ImageStream limit_image_count(model_io::ImageStream images, const Calibration& settings) {
  const std::int64_t wanted = std::int64_t{settings.batches} * settings.batch_size;
  if (images.count < wanted) {
    log::warning("--batches and --batch_size ask for {} images, and there are only {}", wanted,
                 images.count);
  } else {
    images.count = static_cast<int>(wanted);
  }
  return images;
}

bool has_tensorfile(const Calibration& settings) {
  std::error_code absent;
  return std::filesystem::exists(settings.tensorfile, absent);
}

model_io::ImageStream choose_images(const Calibration& settings, const Deployment& deployment,
                                    device::Backend& backend) {
  if (!has_tensorfile(settings)) return original_images(settings, deployment, backend);
  const std::filesystem::path& file = settings.tensorfile;
  if (!settings.image_folder.empty()) {
    log::info("{} is left as it is, and not read, since it may be of other images", file.string());
    return original_images(settings, deployment, backend);
  }
  log::info("The calibration images are from {}", file.string());
  return data::images_in_tensorfile(file, deployment.graph.input_shape());
}

}  // namespace

CalibrationImages open_calibration_images(const Calibration& settings, const Deployment& deployment,
                                          std::size_t kept, device::Backend& backend) {
  CalibrationImages images{
      .rest = limit_image_count(choose_images(settings, deployment, backend), settings)};
  for (; images.rest.count > 0 && images.first.size() < kept; --images.rest.count) {
    images.first.push_back(image::to_pixel_bytes(images.rest.next(), images.rest.shape.channels));
  }
  return images;
}

void save_missing_tensorfile(const Calibration& settings, const Deployment& deployment,
                             device::Backend& backend) {
  if (settings.tensorfile.empty() || has_tensorfile(settings)) return;
  log::info("There is no {}, so the calibration images are saved there",
            settings.tensorfile.string());
  const log::Muting said_before(true);
  const model_io::ImageStream images =
      limit_image_count(original_images(settings, deployment, backend), settings);
  model_io::write_tensorfile(settings.tensorfile, images,
                             std::min(settings.batch_size, images.count));
}

}  // namespace dnv2::exporter
