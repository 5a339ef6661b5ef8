#include <limits>

#include "commands/calibration_tensorfile/tensorfile.h"
#include "commands/cli/command.h"

namespace dnv2::cli {
namespace {

class CalibrationTensorfileCommand final : public Command {
 public:
  CLI::App* declare(CLI::App& program) override {
    CLI::App* command = program.add_subcommand("calibration_tensorfile",
                                               "Save batches of images for INT8 calibration");
    set_examples(*command, {"calibration_tensorfile -e project/train.txt -o cal.tensor -m 10"});
    command->add_option("-e,--experiment_spec_file", request_.spec, "The training spec")
        ->required();
    command->add_option("-o,--output_path", request_.output, "The tensorfile")->required();
    command->add_option("-m,--max_batches", batches_, "Default: -1, for all")
        ->check(CLI::Range(1, std::numeric_limits<int>::max()) | CLI::IsMember({-1}));
    command->add_flag("--use_validation_set", request_.uses_validation_set,
                      "Take the validation frames, not the training ones");
    return command;
  }

  int run(const CommonFlags& common) override {
    request_.overrides = common.overrides;
    if (batches_ > 0) request_.batches = batches_;
    // No network runs here, so the CPU is enough.
    tensorfile::make_tensorfile(request_, *open_cpu_backend(common));
    return 0;
  }

 private:
  tensorfile::TensorfileRequest request_;
  int batches_ = -1;
};

const Registration<CalibrationTensorfileCommand> calibration_tensorfile_registration;

}  // namespace
}  // namespace dnv2::cli
