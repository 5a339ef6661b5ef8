#include "base/log.h"
#include "commands/cli/command.h"
#include "data/records/convert.h"
#include "report/next_step.h"
#include "spec/load.h"

namespace dnv2::cli {
namespace {

class DatasetConvertCommand final : public Command {
 public:
  CLI::App* declare(CLI::App& program) override {
    CLI::App* command = program.add_subcommand("dataset_convert", "Turn labels into records");
    set_examples(*command, {"dataset_convert -d project/convert.txt -o project/records/data"});
    command->add_option("-d,--dataset_export_spec", spec_, "The conversion spec")->required();
    command->add_option("-o,--output_filename", options_.output_prefix, "Prefix of the shards")
        ->required();
    command
        ->add_option("-f,--validation_fold", options_.validation_fold,
                     "The fold that the sample modifier leaves alone")
        ->check(CLI::Range(0, 999));
    command->add_option("-r,--results_dir", results_folder_, "Where status.json goes");
    return command;
  }

  int run(const CommonFlags& common) override {
    report::StatusLog status(results_folder_, report::StatusLog::Mode::kAppend);
    run_with_status(status, "Starting Object Detection Dataset Convert.",
                    "Dataset convert finished successfully.", [&] {
                      const spec::Convert spec = spec::load_convert(spec_, common.overrides);
                      const data::ObjectCounts objects = data::convert(spec, options_);
                      status.dataset_converted(objects);
                      print_result(objects);
                    });
    return 0;
  }

 private:
  void print_result(const data::ObjectCounts& objects) const {
    // The records are one file named by the bare prefix if the spec asks for no folds or shards.
    const std::filesystem::path prefix = std::filesystem::absolute(options_.output_prefix);
    const std::string pattern =
        prefix.string() + (std::filesystem::is_regular_file(prefix) ? "" : "-*");
    log::info(R"(For a training spec, the records are tfrecords_path: "{}")", pattern);
    json_output::set_result({{"tfrecords_path", pattern}, {"objects", objects}});
    report::suggest_next("train", {"train", "-e", "TRAINING_SPEC", "-r", "results"});
  }

  std::filesystem::path spec_;
  std::filesystem::path results_folder_;
  data::ConvertOptions options_;
};

const Registration<DatasetConvertCommand> dataset_convert_registration;

}  // namespace
}  // namespace dnv2::cli
