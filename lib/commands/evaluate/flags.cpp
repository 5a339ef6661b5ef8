#include "base/error.h"
#include "commands/cli/command.h"
#include "commands/evaluate/evaluate.h"
#include "data/loader/boxes.h"
#include "detect/detector/model_loading.h"
#include "report/text.h"
#include "spec/exported.h"
#include "spec/load.h"

namespace dnv2::cli {
namespace {

class EvaluateCommand final : public Command {
 public:
  CLI::App* declare(CLI::App& program) override {
    CLI::App* command = program.add_subcommand("evaluate", "Measure a model's average precision");
    set_examples(*command, {"evaluate -m project/run/weights/model.hdf5 -r errors",
                            "evaluate -m model.hdf5 --data other_photos",
                            "evaluate -e train.txt -m model.hdf5"});
    command->add_option("-e,--experiment_spec", spec_,
                        "The training spec (default: the one that the model records)");
    CLI::Option* model = command->add_option("-m,--model_path", model_, "An .hdf5 or .onnx model");
    command->add_option("-r,--results_dir", results_folder_,
                        "Where the report, suspects.csv and status.json go");
    command->add_option("-f,--framework", framework_, "tensorrt is not supported")
        ->check(CLI::IsMember({"tlt", "tensorrt"}));
    constexpr const char* kGroup = "What is scored";
    CLI::Option* data =
        command->add_option("--data", data_, "A labelled folder, in place of the spec's dataset")
            ->group(kGroup);
    command->add_flag("--use_training_set", use_training_set_, "Evaluate on the training frames")
        ->excludes(data)
        ->group(kGroup);
    declare_tile_flag(*command, tiles_)->group(kGroup);
    declare_key_flag(*command);
    // TAO accepts these flags and ignores them.
    for (const char* unused : {"-i,--image_dir", "-l,--label_dir", "-b,--batch_size"}) {
      command->add_option(unused)->group("");
    }
    command
        ->add_option("--detections", detections_, "Score this folder of KITTI files, not a model")
        ->excludes(model)
        ->group(kGroup);
    command->parse_complete_callback([this] {
      if (model_.empty() && detections_.empty()) throw CLI::RequiredError("-m or --detections");
      if (model_.empty() && spec_.empty()) throw CLI::RequiresError("--detections", "-e");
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
    if (!detections_.empty()) {
      const spec::Experiment experiment = load_spec(common, {});
      const auto frames = load_frames(experiment, data::ImageUse::kLabelsOnly);
      return evaluate::print_result(
          experiment, {evaluate::evaluate_detections(experiment, frames, detections_)}, status);
    }

    model_io::Model model = model_io::read_model(model_);
    const bool records_spec = !model.metadata.spec_text.empty();
    const spec::Experiment experiment = load_spec(common, detect::training_of(model));
    const auto backend = open_backend(common);
    detect::warn_about_recipe(model, experiment);
    const detect::Fitting fitting(model.metadata);
    graph::Graph graph = detect::fit_to_experiment(std::move(model), model_, experiment);
    report::print_network(graph);
    status.model_constructed(graph, model_);
    const auto frames = load_frames(experiment, data::ImageUse::kPixels);
    evaluate::print_result(experiment,
                           {evaluate::evaluate_model(experiment, frames, std::move(graph), fitting,
                                                     *backend, loader_threads(common)),
                            model_, records_spec, frames.front().image_path},
                           status);
  }

  spec::Experiment load_spec(const CommonFlags& common, const spec::Trained& model) const {
    if (spec_.empty() && model.spec_text.empty()) {
      throw InputError(
          "{} does not record its classes and settings, as only models trained by this program do; "
          "give its training spec with -e",
          model_.string());
    }
    if (spec_.empty() && data_.empty() && spec::has_no_paths(model.spec_text)) {
      throw InputError(
          "{} is an export, which does not say where its dataset is; give --data or -e",
          model_.string());
    }
    spec::Experiment experiment =
        spec_.empty() ? spec::load_recorded_experiment(model, model_, common.overrides)
        : data_.empty()
            ? spec::load_experiment(spec_, common.overrides, spec::Purpose::kEvaluate, model)
            : spec::load_exported_experiment(spec_, common.overrides, model);
    spec::Preprocessing& input = experiment.augmentation.preprocessing;
    if (tiles_) input = spec::in_tiles(input);
    return experiment;
  }

  std::vector<data::Frame> load_frames(const spec::Experiment& experiment,
                                       data::ImageUse use) const {
    const auto split = use_training_set_ ? data::Split::kTraining : data::Split::kValidation;
    std::vector<data::Frame> frames = data_.empty() ? data::load_split(experiment, split, use)
                                                    : evaluate::frames_in_folder(experiment, data_);
    loader::warn_about_lost_boxes(experiment, frames, split);
    return frames;
  }

  std::filesystem::path spec_;
  std::filesystem::path model_;
  std::filesystem::path data_;
  std::filesystem::path detections_;
  std::filesystem::path results_folder_;
  std::string framework_ = "tlt";
  bool use_training_set_ = false;
  bool tiles_ = false;
};

const Registration<EvaluateCommand> evaluate_registration;

}  // namespace
}  // namespace dnv2::cli
