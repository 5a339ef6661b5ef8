#include "base/log.h"
#include "commands/cli/command.h"
#include "commands/inference/inference.h"

namespace dnv2::cli {
namespace {

class InferenceCommand final : public Command {
 public:
  CLI::App* declare(CLI::App& program) override {
    CLI::App* command = program.add_subcommand("inference", "Find objects in images");
    command->add_option("-e,--experiment_spec", request_.spec,
                        "The inference spec (default: from what the model records)");
    command->add_option("-i,--image_dir", request_.images, "An image, or a folder of them")
        ->required();
    command
        ->add_option("-r,--results_dir", request_.results_folder,
                     "Where annotated images, labels and status.json go")
        ->required();
    command->add_option("-m,--model_path", request_.model,
                        "An .hdf5 or .onnx model (default: the spec's)");
    command->add_option("-b,--batch_size", batch_size_, "Images in one pass (default: the spec's)")
        ->check(CLI::Range(1, 1 << 20));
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
  void infer(CommonFlags common) {
    request_.overrides = common.overrides;
    if (batch_size_) {
      request_.overrides.push_back(fmt::format("inferencer_config.batch_size={}", *batch_size_));
    }
    const inference::Plan plan = inference::plan_inference(request_);
    if (common.gpu_index.empty() && plan.spec.gpu_index != 0) {
      common.gpu_index = {plan.spec.gpu_index};
    }
    print_result(plan, run_inference(plan, *open_backend(common), loader_threads(common)));
  }

  inference::Request request_;
  std::optional<int> batch_size_;
  bool verbose_ = false;
};

const Registration<InferenceCommand> inference_registration;

}  // namespace
}  // namespace dnv2::cli
