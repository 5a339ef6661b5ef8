#include "base/log.h"
#include "commands/cli/command.h"
#include "commands/inference/inference.h"

namespace dnv2::cli {
namespace {

class InferenceCommand final : public Command {
 public:
  CLI::App* declare(CLI::App& program) override {
    CLI::App* command = program.add_subcommand("inference", "Find objects in images or videos");
    set_examples(*command, {"inference -m model.hdf5 -i photos -r found",
                            "inference -m model.hdf5 -i clip.mp4 -r found --conf 0.5",
                            "inference -m model.hdf5 -i 'drone/**/*.jpg' -r found --tile",
                            "inference -m model.hdf5 -i new_photos -r prelabels --format yolo"});
    command->add_option("-e,--experiment_spec", request_.spec,
                        "The inference spec (default: from what the model records)");
    // As with TAO's flags, a second -i replaces the first.
    command
        ->add_option_function<std::vector<std::filesystem::path>>(
            "-i,--image_dir", [this](const auto& inputs) { request_.inputs = inputs; },
            "Images, videos, folders or patterns")
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
        ->trigger_on_parse()
        ->required();
    command
        ->add_option("-r,--results_dir", request_.results_folder,
                     "Where annotated images, labels and status.json go")
        ->required();
    command->add_option("-m,--model_path", request_.model,
                        "An .hdf5 or .onnx model (default: the spec's)");
    command->add_option("-b,--batch_size", batch_size_, "Images in one pass (default: the spec's)")
        ->check(CLI::Range(1, 1 << 20));
    declare_detection_flags(*command);
    declare_key_flag(*command);
    command->add_flag("--verbosity", verbose_, "TAO's name for --verbose in this command");
    command->parse_complete_callback([this] {
      if (request_.spec.empty() && request_.model.empty()) throw CLI::RequiredError("-e or -m");
    });
    return command;
  }

  int run(const CommonFlags& common) override {
    if (verbose_) log::set_verbose(true);
    report::StatusLog status(request_.results_folder, report::StatusLog::Mode::kOverwrite);
    run_with_status(status, "Starting DetectNet_v2 Inference", "Inference finished successfully.",
                    [&] { infer(common); });
    return 0;
  }

 private:
  void declare_detection_flags(CLI::App& command) {
    using enum inference::LabelFormat;
    constexpr const char* kGroup = "What is found";
    command
        .add_option("--conf", request_.confidence,
                    "The least confidence (default: each class's best)")
        ->check(real_range(0, 1e6))
        ->group(kGroup);
    declare_tile_flag(command, request_.tiles)->group(kGroup);
    add_choice<std::optional<inference::LabelFormat>>(
        command, "--format", request_.format,
        {{"kitti", kKitti}, {"yolo", kYolo}, {"coco", kCoco}, {"voc", kVoc}},
        "Write a dataset of pre-labels, to correct and train on")
        ->group(kGroup);
  }

  void infer(CommonFlags common) {
    request_.overrides = common.overrides;
    if (batch_size_) {
      request_.overrides.push_back(fmt::format("inferencer_config.batch_size={}", *batch_size_));
    }
    const inference::Plan plan = inference::plan_inference(request_);
    if (common.gpu_index.empty() && plan.spec.gpu_index != 0) {
      common.gpu_index = {plan.spec.gpu_index};
    }
    const inference::Result result =
        run_inference(plan, *open_backend(common), loader_threads(common));
    print_result(plan, result);
    if (common.json) json_output::set_result(as_json(plan, result));
  }

  inference::Request request_;
  std::optional<int> batch_size_;
  bool verbose_ = false;
};

const Registration<InferenceCommand> inference_registration;

}  // namespace
}  // namespace dnv2::cli
