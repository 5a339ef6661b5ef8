#include <fmt/chrono.h>

#include <cstdlib>
#include <ctime>

#include "base/host.h"
#include "base/log.h"
#include "commands/cli/command.h"
#include "compute/backend_choice/gpu_choice.h"
#include "distributed/launch/launcher.h"
#include "spec/load.h"
#include "training/loop/job.h"

namespace dnv2::cli {
namespace {

constexpr double kMostSeconds = 1e9;

CLI::Option* add_seconds(CLI::App& command, const char* flag, Seconds& value, const char* help) {
  return command
      .add_option_function<double>(
          flag, [&value](double seconds) { value = Seconds(seconds); }, help)
      ->type_name("SECONDS")
      ->default_str(fmt::format("{}", value.count()))
      ->group(kOwnFlags);
}

std::filesystem::path default_results_folder() {
  const char* home = std::getenv("HOME");
  const std::time_t now = std::time(nullptr);
  return std::filesystem::path(home ? home : ".") / "experiments" /
         fmt::format("drivenet_{:%Y%m%d_%H%M%S}", *std::localtime(&now));
}

class TrainCommand final : public Command {
 public:
  CLI::App* declare(CLI::App& program) override {
    CLI::App* command = program.add_subcommand("train", "Train a detector");
    command->add_option("-e,--experiment_spec_file", spec_,
                        "The training spec (default: KITTI with ResNet-18)");
    command->add_option("-r,--results_dir", options_.results_folder,
                        "Where models and logs go (default: a new folder in ~/experiments)");
    command->add_option("-n,--model_name", options_.model_name, "Name of the final model")
        ->capture_default_str()
        ->check([](const std::string& name) { return name.empty() ? "it is empty" : ""; });
    declare_determinism_flag(*command, options_.deterministic);
    declare_key_flag(*command);
    add_seconds(*command, "--checkpoint_every", options_.checkpoint_every,
                "Also save a checkpoint this often; 0 for never")
        ->check(real_range(0, kMostSeconds));
    add_seconds(*command, "--stall_timeout", launch_.stall_timeout,
                "End the job when it has made no progress for this long")
        ->check(real_range(1, kMostSeconds));
    command
        ->add_option("--max_restarts", launch_.max_restarts,
                     "Restart a crashed or stalled job this often")
        ->capture_default_str()
        ->check(CLI::NonNegativeNumber)
        ->group(kOwnFlags);
    declare_cache_flag(*command, options_.cache_gigabytes);
    return command;
  }

  int run(const CommonFlags& common) override {
    if (options_.results_folder.empty()) {
      options_.results_folder = default_results_folder();
      log::info("Without -r, a run starts afresh in a new folder. To resume this one, add -r {}",
                options_.results_folder.string());
    }
    launch_.record_death = [this] { training::record_death(options_.results_folder); };
    launch_.ranks = rank_count(common);
    if (launch::is_launcher(launch_)) return start_ranks(common);
    return launch::run_as_rank(launch_, [&](comm::Ranks& ranks) { train(common, ranks); });
  }

 private:
  int start_ranks(const CommonFlags& common) {
    launch_.multi_node = common.multi_node;
    launch_.mpirun_arguments = CLI::detail::split_up(common.mpirun_arg);
    CLI::detail::remove_quotes(launch_.mpirun_arguments);
    launch_.arguments = common.arguments;
    launch_.arguments.push_back("--results_dir=" + options_.results_folder.string());
    launch_.on_gpus = common.device != backend_choice::Choice::kCpu;
    if (common.multi_node) return launch::launch_ranks(launch_);

    if (!common.threads) {
      launch_.arguments.push_back(
          fmt::format("--threads={}", std::max(usable_cores() / launch_.ranks, 1)));
    }
    const auto gpus =
        launch_.on_gpus ? backend_choice::visible_gpus(common.device) : std::vector<std::string>();
    launch_.on_gpus = !gpus.empty();
    if (launch_.on_gpus) backend_choice::check_gpus_suffice(launch_.ranks, common.gpu_index, gpus);
    return launch::launch_ranks(launch_);
  }

  void train(const CommonFlags& common, comm::Ranks& ranks) {
    options_.use_amp = common.use_amp;
    options_.loader_threads = loader_threads(common, ranks.placement());
    const auto load_spec = [&] {
      return spec_.empty() ? spec::load_builtin_experiment(common.overrides)
                           : spec::load_experiment(spec_, common.overrides);
    };
    const auto open = [&] { return open_backend(common, options_.deterministic, &ranks); };
    training::train(options_, {load_spec, open}, ranks);
  }

  std::filesystem::path spec_;
  training::Options options_;
  launch::Options launch_;
};

const Registration<TrainCommand> train_registration;

}  // namespace
}  // namespace dnv2::cli
