#include <cmath>

#include "base/error.h"
#include "commands/cli/command.h"
#include "commands/prune/prune.h"
#include "model/io/format.h"

namespace dnv2::cli {
namespace {

class PruneCommand final : public Command {
 public:
  CLI::App* declare(CLI::App& program) override {
    CLI::App* command = program.add_subcommand("prune", "Remove a model's weakest channels");
    set_examples(*command, {"prune -m model.hdf5 -o pruned.hdf5 --target_flops 0.5"});
    command->add_option("-m,--model", request_.model, "An .hdf5 or .onnx model")->required();
    command->add_option("-o,--output_file", request_.output, "The pruned .hdf5 model")->required();
    declare_amount_flags(*command);
    declare_criteria_flags(*command);
    command->add_option("-r,--results_dir", results_folder_, "Where status.json goes");
    declare_key_flag(*command);
    return command;
  }

  int run(const CommonFlags& common) override {
    if (!common.overrides.empty()) throw InputError("prune reads no spec; give --set to train");
    report::StatusLog status(results_folder_, report::StatusLog::Mode::kAppend);
    run_with_status(status, "Starting pruning.", "Pruning finished successfully.",
                    [&] { print_result(request_, prune_model(request_), status); });
    return 0;
  }

 private:
  void declare_amount_flags(CLI::App& command) {
    const auto set_threshold = [this](double threshold) {
      if (!std::isfinite(threshold)) {
        throw CLI::ValidationError("--pruning_threshold", "it must be a finite number");
      }
      request_.threshold = threshold;
    };
    const auto set_target = [this](double fraction) {
      if (std::isnan(fraction) || fraction <= 0 || fraction > 1) {
        throw CLI::ValidationError("--target_flops", "it is a fraction, above 0 and at most 1");
      }
      request_.target_compute = fraction;
    };
    CLI::Option* threshold = command
                                 .add_option_function<double>(
                                     "--pruning_threshold", set_threshold,
                                     "Or -pth: channels that score no more than this are removed")
                                 ->default_str(fmt::to_string(request_.threshold));
    command
        .add_option_function<double>("--target_flops", set_target,
                                     "Find the threshold that leaves this fraction of the compute")
        ->excludes(threshold);
  }

  void declare_criteria_flags(CLI::App& command) {
    using enum prune::Normalizer;
    using enum prune::Equalization;
    prune::Criteria& criteria = request_.criteria;
    add_choice(command, "-n,--normalizer", criteria.normalizer, {{"max", kMax}, {"L2", kL2}},
               "How a convolution's scores are scaled")
        ->default_str("max");
    add_choice(command, "--equalization_criterion", criteria.equalization,
               {{"union", kUnion},
                {"intersection", kIntersection},
                {"arithmetic_mean", kArithmeticMean},
                {"geometric_mean", kGeometricMean}},
               "Or -eq: how the scores of summed convolutions combine")
        ->default_str("union");
    command
        .add_option("--pruning_granularity", criteria.granularity,
                    "Or -pg: pruned widths are multiples of this")
        ->capture_default_str()
        ->check(CLI::Range(1, model_io::kMaxExtent));
    command.add_option("--min_num_filters", criteria.min_filters, "Or -nf: the least width")
        ->capture_default_str()
        ->check(CLI::Range(0, model_io::kMaxExtent));
    command
        .add_option("--excluded_layers", criteria.excluded_layers,
                    "Or -el: convolutions that keep all their filters")
        ->expected(0, CLI::detail::expected_max_vector_size)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }

  prune::Request request_;
  std::filesystem::path results_folder_;
};

const Registration<PruneCommand> prune_registration;

}  // namespace
}  // namespace dnv2::cli
