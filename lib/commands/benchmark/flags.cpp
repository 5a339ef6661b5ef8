#include "commands/benchmark/benchmark.h"
#include "commands/cli/command.h"
#include "model/io/model_file.h"
#include "spec/load.h"

namespace dnv2::cli {
namespace {

class BenchmarkCommand final : public Command {
 public:
  CLI::App* declare(CLI::App& program) override {
    CLI::App* command =
        program.add_subcommand("benchmark", "Time training steps, or a model's inference");
    set_examples(*command,
                 {"benchmark -e project/train.txt", "benchmark -m model.hdf5 --batch 16"});
    CLI::Option* spec =
        command->add_option("-e,--experiment_spec_file", spec_, "Time training with this spec");
    CLI::Option* model =
        command->add_option("-m,--model_path", model_, "Time inference with this model")
            ->excludes(spec);
    command->add_option("--batch", batch_size_, "With -m: the batch to time beside that of 1")
        ->capture_default_str()
        ->check(CLI::Range(1, 1024))
        ->needs(model);
    command->parse_complete_callback([this] {
      if (spec_.empty() && model_.empty()) throw CLI::RequiredError("-e or -m");
    });
    declare_determinism_flag(*command, options_.deterministic);
    command->add_option("--steps", steps_, "How many to time")
        ->capture_default_str()
        ->check(CLI::Range(1, 1'000'000));
    command->add_flag("--loader_only", loader_only_, "With -e: time the loader alone")->needs(spec);
    declare_cache_flag(*command, options_.cache_gigabytes);
    return command;
  }

  int run(const CommonFlags& common) override {
    if (!model_.empty()) return time_model(common);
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
  int time_model(const CommonFlags& common) const {
    if (!common.overrides.empty())
      throw InputError("benchmark -m reads no spec, so --set has no effect");
    std::vector batch_sizes = {1};
    if (batch_size_ > 1) batch_sizes.push_back(batch_size_);
    const model_io::Model model = model_io::read_model(model_);
    benchmark::print_result(benchmark::benchmark_inference(model.graph, batch_sizes, steps_,
                                                           common.use_amp, *open_backend(common)));
    return 0;
  }

  std::filesystem::path spec_;
  std::filesystem::path model_;
  int batch_size_ = 8;
  int steps_ = 20;
  bool loader_only_ = false;
  training::Options options_;
};

const Registration<BenchmarkCommand> benchmark_registration;

}  // namespace
}  // namespace dnv2::cli
