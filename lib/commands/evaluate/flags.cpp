#include "base/error.h"
#include "commands/cli/command.h"
#include "commands/evaluate/evaluate.h"
#include "detect/detector/model_loading.h"
#include "spec/load.h"

namespace dnv2::cli {
namespace {

class EvaluateCommand final : public Command {
 public:
  CLI::App* declare(CLI::App& program) override {
    CLI::App* command = program.add_subcommand("evaluate", "Measure a model's average precision");
    command->add_option("-e,--experiment_spec", spec_, "The training spec")->required();
    CLI::Option* model = command->add_option("-m,--model_path", model_, "An .hdf5 or .onnx model");
    command->add_option("-r,--results_dir", results_folder_, "Where status.json goes");
    command->add_option("-f,--framework", framework_, "tensorrt is not supported")
        ->check(CLI::IsMember({"tlt", "tensorrt"}));
    command->add_flag("--use_training_set", use_training_set_, "Evaluate on the training frames");
    declare_key_flag(*command);
    // TAO accepts these flags and ignores them.
    for (const char* unused : {"-i,--image_dir", "-l,--label_dir", "-b,--batch_size"}) {
      command->add_option(unused)->group("");
    }
    command
        ->add_option("--detections", detections_, "Score this folder of KITTI files, not a model")
        ->excludes(model)
        ->group(kOwnFlags);
    command->parse_complete_callback([this] {
      if (model_.empty() && detections_.empty()) throw CLI::RequiredError("-m or --detections");
    });
    return command;
  }

  int run(const CommonFlags& common) override {
    report::StatusLog status(results_folder_, report::StatusLog::Mode::kOverwrite);
    run_with_status(status, "Starting DetectNet_v2 Evaluation", "Evaluation finished successfully.",
                    [&] { evaluate(common, status); });
    return 0;
  }

 private:
  void evaluate(const CommonFlags& common, report::StatusLog& status) const {
    if (framework_ == "tensorrt") {
      throw InputError(
          "TensorRT engines cannot be run. Pass the .hdf5 or .onnx model that the engine was built "
          "from, without -f, or score the engine's output with --detections");
    }
    const auto load_spec = [&](const spec::Trained& model) {
      return spec::load_experiment(spec_, common.overrides, spec::Purpose::kEvaluate, model);
    };
    const auto split = use_training_set_ ? data::Split::kTraining : data::Split::kValidation;
    if (!detections_.empty()) {
      const spec::Experiment experiment = load_spec({});
      return print_result(experiment, evaluate::evaluate_detections(experiment, split, detections_),
                          status);
    }

    model_io::Model model = model_io::read_model(model_);
    const spec::Experiment experiment = load_spec(detect::training_of(model));
    const evaluate::Result result =
        evaluate::evaluate_model(experiment, split, std::move(model), model_, *open_backend(common),
                                 loader_threads(common), status);
    print_result(experiment, result, status);
  }

  std::filesystem::path spec_;
  std::filesystem::path model_;
  std::filesystem::path detections_;
  std::filesystem::path results_folder_;
  std::string framework_ = "tlt";
  bool use_training_set_ = false;
};

const Registration<EvaluateCommand> evaluate_registration;

}  // namespace
}  // namespace dnv2::cli
