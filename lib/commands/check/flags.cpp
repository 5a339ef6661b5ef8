#include <variant>

#include "base/error.h"
#include "base/log.h"
#include "commands/check/check.h"
#include "commands/cli/command.h"
#include "report/next_step.h"
#include "spec/load_any.h"

namespace dnv2::cli {
namespace {

class CheckCommand final : public Command {
 public:
  CLI::App* declare(CLI::App& program) override {
    CLI::App* command =
        program.add_subcommand("check", "Look for mistakes in a spec and the files that it names");
    set_examples(*command,
                 {"check -e project/train.txt", "check -e project/train.txt --pictures samples"});
    command->add_option("-e,--experiment_spec", spec_, "A spec of any kind")->required();
    CLI::Option* spec_only = command->add_flag(
        "--spec_only", spec_only_, "Check the text alone, and open no path that it names");
    CLI::Option* pictures =
        command
            ->add_option("--pictures", options_.pictures_folder,
                         "Of a training spec: draw augmented samples and their targets here")
            ->type_name("FOLDER")
            ->excludes(spec_only);
    command->add_option("--num_pictures", options_.picture_count, "How many samples to draw")
        ->capture_default_str()
        ->check(CLI::Range(1, 1000))
        ->needs(pictures);
    command->add_option("-m,--model_path", model_, "Of an inference spec: the model to use")
        ->excludes(spec_only);
    command->add_option("-i,--image_dir", options_.images, "Of an inference spec: its images")
        ->excludes(spec_only);
    return command;
  }

  int run(const CommonFlags& common) override {
    if (spec_only_) {
      const spec::SpecKind kind = spec::check_spec(spec_, common.overrides);
      log::info("{} is a valid {} spec", spec_.string(), spec::kind_name(kind));
      json_output::set_result({{"kind", spec::kind_name(kind)}});
      return 0;
    }
    const spec::AnySpec spec = spec::load_any(spec_, common.overrides, model_);
    refuse_inapplicable_flags(spec);
    options_.open_backend = [&] { return open_backend(common); };
    options_.threads = loader_threads(common);
    options_.use_amp = common.use_amp;
    print_result(
        std::visit([&](const auto& loaded) { return check::check(loaded, options_); }, spec));

    log::info("{} has passed the check", spec_.string());
    if (std::holds_alternative<spec::Experiment>(spec)) suggest_training(common);
    return 0;
  }

 private:
  void refuse_inapplicable_flags(const spec::AnySpec& spec) const {
    if (!std::holds_alternative<spec::Experiment>(spec) && !options_.pictures_folder.empty()) {
      throw InputError("--pictures is for a training spec, and {} is none", spec_.string());
    }
    if (!std::holds_alternative<spec::Inference>(spec) &&
        !(model_.empty() && options_.images.empty())) {
      throw InputError("-m and -i are for an inference spec, and {} is none", spec_.string());
    }
  }

  void suggest_training(const CommonFlags& common) const {
    std::vector<std::string> command = {"train", "-e", spec_, "-r", "results"};
    if (common.use_amp) command.emplace_back("--use_amp");
    for (const std::string& assignment : common.overrides) {
      command.insert(command.end(), {"--set", assignment});
    }
    report::suggest_next("train", command);
  }

  std::filesystem::path spec_;
  std::filesystem::path model_;
  bool spec_only_ = false;
  check::Options options_;
};

const Registration<CheckCommand> check_registration;

}  // namespace
}  // namespace dnv2::cli
