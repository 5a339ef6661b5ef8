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
    command->add_option("--data", request_.data, "A folder of images, with labels in any --format")
        ->required()
        ->group(kOwnFlags);
    command->add_option("-o,--output_dir", request_.output, "Where the specs and records go")
        ->required()
        ->group(kOwnFlags);
    add_choice(*command, "--recipe", request_.wishes.recipe,
               {{"modern", spec::Recipe::kModern}, {"tao", spec::Recipe::kTao}},
               "How to train (default: modern)")
        ->group(kOwnFlags);
    command
        ->add_flag("--from_scratch", request_.wishes.from_scratch,
                   "Start from random weights, not from ImageNet's")
        ->group(kOwnFlags);
    std::vector<std::string> formats;
    for (const data::LabelFormat& format : data::label_formats()) formats.emplace_back(format.name);
    command
        ->add_option("--format", request_.format,
                     "Which labels to read, if there are several kinds")
        ->check(CLI::IsMember(formats))
        ->group(kOwnFlags);
    const auto add_paths = [&](const char* flag, std::vector<std::filesystem::path>& paths,
                               const char* help) {
      command->add_option(flag, paths, help)
          ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
          ->group(kOwnFlags);
    };
    add_paths("--images", request_.allowed.images, "Use only the images under these folders");
    add_paths("--labels", request_.allowed.labels,
              "Use only these label files, or those under these folders");
    add_paths("--classes", request_.allowed.classes, "The data.yaml or classes.txt of YOLO labels");
    command->add_flag("--force", request_.replaces_specs, "Replace specs that are there already")
        ->group(kOwnFlags);
    return command;
  }

  int run(const CommonFlags& common) override {
    if (!common.overrides.empty()) throw InputError("init reads no spec; give --set to train");
    print_result(init::initialise(request_));
    return 0;
  }

 private:
  init::Request request_;
};

const Registration<InitCommand> init_registration;

}  // namespace
}  // namespace dnv2::cli
