#include "commands/cli/command.h"
#include "commands/compare/compare.h"

namespace dnv2::cli {
namespace {

class CompareCommand final : public Command {
 public:
  CLI::App* declare(CLI::App& program) override {
    CLI::App* command = program.add_subcommand("compare", "Set training runs side by side");
    set_examples(*command, {"compare project/run project/large", "compare runs/* -o sweep.html"});
    command->add_option("runs", folders_, "Results folders of train")
        ->required()
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    command->add_option("-o,--output_file", page_, "The page of curves")->capture_default_str();
    return command;
  }

  int run(const CommonFlags& common) override {
    if (!common.overrides.empty()) throw InputError("compare changes no spec; give --set to train");
    if (!page_.has_filename() || is_directory(page_))
      throw InputError("-o {} names a folder; add a file name", page_.string());
    std::vector<compare::Run> runs;
    runs.reserve(folders_.size());
    for (const std::filesystem::path& folder : folders_) runs.push_back(compare::read_run(folder));
    compare::print_result(runs, page_);
    return 0;
  }

 private:
  std::vector<std::filesystem::path> folders_;
  std::filesystem::path page_ = "comparison.html";
};

const Registration<CompareCommand> compare_registration;

}  // namespace
}  // namespace dnv2::cli
