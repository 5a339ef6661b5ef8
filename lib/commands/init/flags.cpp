#include <string>
#include <vector>

#include "base/error.h"
#include "commands/cli/command.h"
#include "commands/init/init.h"
#include "data/labels/formats.h"

namespace dnv2::cli {
namespace {

class InitCommand final : public Command {
 public:
  CLI::App* declare(CLI::App& program) override {
    CLI::App* command =
        program.add_subcommand("init", "Write records and specs for a labelled folder");
    set_examples(*command,
                 {"init --data photos -o project",
                  "init --data more_photos -o project2 --from project/run/weights/model.hdf5"});
    command->add_option("--data", request_.data, "A folder of images, with labels in any --format")
        ->required();
    command->add_option("-o,--output_dir", request_.output, "Where the specs and records go")
        ->required();
    command->add_flag("--force", request_.replaces_specs, "Replace specs that are there already");
    declare_training_flags(*command);
    declare_reading_flags(*command);
    return command;
  }

  int run(const CommonFlags& common) override {
    if (!common.overrides.empty()) throw InputError("init reads no spec; give --set to train");
    const init::Result result = init::initialise(request_);
    print_result(result);
    json_output::set_result(as_json(result));
    return 0;
  }

 private:
  void declare_training_flags(CLI::App& command) {
    constexpr const char* kGroup = "How to train";
    CLI::Option* from = command
                            .add_option("--from", request_.earlier_model,
                                        "Fine-tune this model, even for other classes")
                            ->type_name("MODEL")
                            ->group(kGroup);
    command
        .add_flag("--from_scratch", request_.wishes.from_scratch,
                  "Start from random weights, not from ImageNet's")
        ->excludes(from)
        ->group(kGroup);
    add_choice(command, "--recipe", request_.wishes.recipe,
               {{"modern", spec::Recipe::kModern}, {"tao", spec::Recipe::kTao}}, "Default: modern")
        ->group(kGroup);
  }

  void declare_reading_flags(CLI::App& command) {
    constexpr const char* kGroup = "If the folder can be read in several ways";
    std::vector<std::string> formats;
    for (const data::LabelFormat& format : data::label_formats()) formats.emplace_back(format.name);
    command.add_option("--format", request_.format, "Which labels to read")
        ->check(CLI::IsMember(formats))
        ->group(kGroup);
    const auto add_paths = [&](const char* flag, std::vector<std::filesystem::path>& paths,
                               const char* help) {
      command.add_option(flag, paths, help)
          ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
          ->group(kGroup);
    };
    add_paths("--images", request_.allowed.images, "Use only the images under these folders");
    add_paths("--labels", request_.allowed.labels,
              "Use only these label files, or those under these folders");
    add_paths("--classes", request_.allowed.classes,
              "The data.yaml or classes.txt that lists the classes");
  }

  init::Request request_;
};

const Registration<InitCommand> init_registration;

}  // namespace
}  // namespace dnv2::cli
