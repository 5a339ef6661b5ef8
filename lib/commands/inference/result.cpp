#include <fmt/ranges.h>

#include <numeric>

#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "commands/inference/inference.h"
#include "report/next_step.h"

namespace dnv2::inference {

void print_result(const Plan& plan, const Result& result) {
  std::vector<std::string> by_class;
  std::int64_t total = 0;
  for (const int index : plan.spec.reported_classes) {
    by_class.push_back(fmt::format("{} {}", plan.spec.classes[index].label, result.objects[index]));
    total += result.objects[index];
  }
  const std::int64_t images =
      std::reduce(result.frames.begin(), result.frames.end(), std::ssize(plan.images));
  log::info("Inference complete: {} {} in {} {}, in {:.1f} s ({})", total,
            noun_for(total, "object"), images,
            noun_for(images, plan.images.empty() ? "frame" : "image"), result.time.count(),
            fmt::join(by_class, ", "));
  if (total == 0) {
    log::warning(
        "Nothing was found. If that is wrong, lower --conf or the thresholds in clustering_config, "
        "and check "
        "that objects{} are about as large as in training",
        plan.fitting.stretches() ? fmt::format(", stretched to {}x{},", plan.spec.input_size.width,
                                               plan.spec.input_size.height)
                                 : "");
  }

  if (plan.format) {
    return report::suggest_next(
        "learn from the labels once you have corrected them",
        {"init", "--data", plan.results_folder, "--from", plan.spec.model, "-o", "NEW_PROJECT"});
  }
  std::vector<std::string> command = {"export", "-m", plan.spec.model, "--gen_ds_config"};
  if (!plan.coding) command.insert(command.end(), {"-e", "TRAINING_SPEC"});
  // Without -o, the export of an .onnx model would have the same path as the model.
  if (plan.spec.model.extension() == ".onnx") command.insert(command.end(), {"-o", "NEW.onnx"});
  report::suggest_next("deploy the model", command);
}

Json as_json(const Plan& plan, const Result& result) {
  Json whole = {{"results_dir", plan.results_folder.string()},
                {"seconds", result.time.count()},
                {"objects", Json::object()},
                {"images", Json::array()},
                {"videos", Json::array()}};
  for (const int index : plan.spec.reported_classes) {
    const std::string& label = plan.spec.classes[index].label;
    whole["objects"][label] =
        whole["objects"].value(label, std::int64_t{0}) + result.objects[index];
  }
  for (std::size_t i = 0; i < plan.images.size(); ++i) {
    whole["images"].push_back({{"path", plan.images[i].path.string()},
                               {"objects", objects_as_json(plan.spec, result.by_image[i])}});
  }
  for (std::size_t i = 0; i < plan.videos.size(); ++i) {
    whole["videos"].push_back(
        {{"path", plan.videos[i].path.string()}, {"frames", result.frames[i]}});
  }
  return whole;
}

}  // namespace dnv2::inference
