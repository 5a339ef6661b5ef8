#include <fmt/chrono.h>

#include <cstdlib>
#include <ctime>

#include "base/host.h"
#include "base/log.h"
#include "commands/cli/command.h"
#include "compute/backend_choice/gpu_choice.h"
#include "distributed/launch/launcher.h"
#include "report/as_json.h"
#include "spec/load.h"
#include "training/loop/job.h"

namespace dnv2::cli {
namespace {

constexpr double kMostSeconds = 1e9;
constexpr const char* kRecoveryFlags = "Recovery";

CLI::Option* add_seconds(CLI::App& command, const char* flag, Seconds& value, const char* help) {
  return command
      .add_option_function<double>(
          flag, [&value](double seconds) { value = Seconds(seconds); }, help)
      ->type_name("SECONDS")
      ->default_str(fmt::format("{}", value.count()))
      ->group(kRecoveryFlags);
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
    set_examples(*command,
                 {"train -e project/train.txt -r project/run",
                  "train -e project/train.txt -r project/large --size 640x480 --epochs 100",
                  "train -e project/train.txt -r project/run --gpus 4 --use_amp"});
    command->add_option("-e,--experiment_spec_file", spec_,
                        "The training spec (default: KITTI with ResNet-18)");
    command->add_option("-r,--results_dir", options_.results_folder,
                        "Where models and logs go (default: a new folder in ~/experiments)");
    command->add_option("-n,--model_name", options_.model_name, "Name of the final model")
        ->capture_default_str()
        ->check([](const std::string& name) { return name.empty() ? "it is empty" : ""; });
    declare_spec_flags(*command);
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
        ->group(kRecoveryFlags);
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
    const bool launches = launch::is_launcher(launch_);
    const int status =
        launches ? start_ranks(common)
                 : launch::run_as_rank(launch_, [&](comm::Ranks& ranks) { train(common, ranks); });
    if (common.json) record_outcome(status, launches);
    return status;
  }

 private:
  void declare_spec_flags(CLI::App& command) {
    constexpr const char* kGroup = "In place of the spec's";
    command.add_option("--epochs", epochs_, "How many epochs to train")
        ->check(CLI::Range(1, 1'000'000))
        ->group(kGroup);
    command.add_option("--batch", batch_size_, "Images in a batch, on each GPU")
        ->check(CLI::Range(1, 1 << 20))
        ->group(kGroup);
    command
        .add_option_function<std::string>(
            "--size", [this](const std::string& text) { size_ = parse_size("--size", text); },
            "The network's input")
        ->type_name("WxH")
        ->group(kGroup);
  }

  spec::Overrides all_overrides(const CommonFlags& common) const {
    spec::Overrides overrides = common.overrides;
    const auto set = [&](std::string_view field, int value) {
      overrides.push_back(fmt::format("{}={}", field, value));
    };
    if (epochs_) set("training_config.num_epochs", *epochs_);
    if (batch_size_) set("training_config.batch_size_per_gpu", *batch_size_);
    if (size_) {
      set("augmentation_config.preprocessing.output_image_width", size_->width);
      set("augmentation_config.preprocessing.output_image_height", size_->height);
    }
    return overrides;
  }

  // Reads the outcome from the results folder, since other processes may have done the work.
  void record_outcome(int status, bool has_launched) const {
    const std::filesystem::path& folder = options_.results_folder;
    const std::filesystem::path model = folder / "weights" / (options_.model_name + ".hdf5");
    json_output::set_result(
        {{"results_dir", folder.string()},
         {"model", status == 0 ? Json(model.string()) : Json()},
         {"epochs", report::as_json(report::read_history(folder / report::kHistoryFile))}});
    if (has_launched && report::last_status(folder) == "FAILURE")
      json_output::set_error(report::last_message(folder));
  }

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
      return spec_.empty() ? spec::load_builtin_experiment(all_overrides(common))
                           : spec::load_experiment(spec_, all_overrides(common));
    };
    const auto open = [&] { return open_backend(common, options_.deterministic, &ranks); };
    training::train(options_, {load_spec, open}, ranks);
  }

  std::filesystem::path spec_;
  std::optional<int> epochs_;
  std::optional<int> batch_size_;
  std::optional<Size> size_;
  training::Options options_;
  launch::Options launch_;
};

const Registration<TrainCommand> train_registration;

}  // namespace
}  // namespace dnv2::cli
