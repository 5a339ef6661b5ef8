#include "commands/calibration_tensorfile/tensorfile.h"

#include "base/error.h"
#include "base/files.h"
#include "base/json.h"
#include "base/log.h"
#include "data/calibration/calibration_images.h"
#include "report/next_step.h"

namespace dnv2::tensorfile {

void make_tensorfile(const TensorfileRequest& request, device::Backend& backend) {
  if (!request.output.has_filename()) {
    throw InputError("-o {} names a folder; add a file name", request.output.string());
  }
  refuse_existing(request.output, "-o");
  const spec::Experiment experiment =
      spec::load_experiment(request.spec, request.overrides, spec::Purpose::kEvaluate);
  const auto split =
      request.uses_validation_set ? data::Split::kValidation : data::Split::kTraining;
  model_io::ImageStream images = data::images_of_dataset(experiment, split, backend);

  const int batch_size = experiment.training.batch_size;
  const int available = images.count / batch_size;
  const int batches = request.batches.value_or(available);
  if (available == 0 || batches > available) {
    throw InputError("the {} {} frames make only {} whole batches of {}; lower {}", images.count,
                     data::split_name(split), available, batch_size,
                     available == 0 ? "batch_size_per_gpu" : "--max_batches");
  }
  images.count = batches * batch_size;
  model_io::write_tensorfile(request.output, images, batch_size);
  log::info("Wrote {} batches of {} images to {}", batches, batch_size, request.output.string());
  json_output::set_result(
      {{"file", request.output.string()}, {"batches", batches}, {"batch_size", batch_size}});
  report::suggest_next(
      "calibrate a model with it",
      {"export", "-m", "MODEL", "--qdq", "--cal_data_file", request.output, "--batches",
       std::to_string(batches), "--batch_size", std::to_string(batch_size)});
}

}  // namespace dnv2::tensorfile
