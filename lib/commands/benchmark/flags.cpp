#include "commands/benchmark/benchmark.h"
#include "commands/cli/command.h"
#include "spec/load.h"

namespace dnv2::cli {
namespace {

class BenchmarkCommand final : public Command {
 public:
  CLI::App* declare(CLI::App& program) override {
    CLI::App* command =
        program.add_subcommand("benchmark", "Time training steps, and say where the time goes");
    command->add_option("-e,--experiment_spec_file", spec_, "The training spec")->required();
    declare_determinism_flag(*command, options_.deterministic);
    command->add_option("--steps", steps_, "How many to time")
        ->capture_default_str()
        ->check(CLI::Range(1, 1'000'000))
        ->group(kOwnFlags);
    command->add_flag("--loader_only", loader_only_, "Time the loader alone")->group(kOwnFlags);
    declare_cache_flag(*command, options_.cache_gigabytes);
    return command;
  }

  int run(const CommonFlags& common) override {
    options_.use_amp = common.use_amp;
    options_.loader_threads = loader_threads(common);
    const spec::Experiment experiment = spec::load_experiment(spec_, common.overrides);
    const auto backend = open_backend(common, options_.deterministic);
    if (loader_only_) {
      print_result(benchmark::benchmark_loader(experiment, options_, steps_, *backend));
    } else {
      print_result(benchmark::benchmark_steps(experiment, options_, steps_, *backend,
                                              backend_choice::gpu_planner()));
    }
    return 0;
  }

 private:
  std::filesystem::path spec_;
  int steps_ = 20;
  bool loader_only_ = false;
  training::Options options_;
};

const Registration<BenchmarkCommand> benchmark_registration;

}  // namespace
}  // namespace dnv2::cli
