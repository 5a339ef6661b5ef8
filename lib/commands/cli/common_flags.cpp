#include "commands/cli/common_flags.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <set>
#include <thread>

#include "base/host.h"
#include "base/log.h"
#include "base/outcome.h"
#include "compute/backend_choice/gpu_choice.h"
#include "model/graph/limits.h"

namespace dnv2::cli {
namespace {

constexpr int kMostThreads = 1024;
constexpr int kMostLoaderThreads = 16;
constexpr const char* kHidden = "";
constexpr const char* kDeviceFlags = "Device";

// Returns a rank's thread count. A rank that a scheduler bound to its own cores keeps them all.
int threads_of_rank(const CommonFlags& flags, const comm::Placement& place) {
  const int per_rank = static_cast<int>(std::thread::hardware_concurrency()) / place.local_size;
  return flags.threads.value_or(std::clamp(per_rank, 1, usable_cores()));
}

bool is_any_of(const CLI::App& command, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, command.get_name()) > 0;
}

bool takes_amp(const CLI::App& command) {
  return is_any_of(command, {"train", "benchmark", "check"});
}

void declare_device_flags(CLI::App& command, CommonFlags& flags) {
  const auto group_if = [](bool is_used) { return is_used ? kDeviceFlags : kHidden; };
  const bool trains = command.get_name() == "train";
  const bool chooses_device = takes_amp(command) || is_any_of(command, {"evaluate", "inference"});
  using enum backend_choice::Choice;
  add_choice(command, "--device", flags.device, {{"auto", kAuto}, {"cuda", kCuda}, {"cpu", kCpu}},
             "auto takes a GPU if there is one")
      ->group(group_if(chooses_device));
  command.add_option("--gpus", flags.gpus, "How many GPUs to use")
      ->check(CLI::Range(1, 1024))
      ->group(group_if(trains));
  command.add_option("--gpu_index", flags.gpu_index, "Which GPUs, among the visible ones")
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->check(CLI::Range(0, 1023))
      ->group(group_if(chooses_device));
  command.add_option("--num_processes", flags.num_processes, "Or -np: how many ranks to start")
      ->check(CLI::Range(-1, 65536))
      ->group(group_if(trains));
  command.add_flag("--use_amp", flags.use_amp, "Compute in mixed precision")
      ->group(group_if(takes_amp(command)));
  command
      .add_option("--threads", flags.threads,
                  "CPU threads of each rank (default: its share of the cores)")
      ->check(CLI::Range(1, kMostThreads))
      ->group(group_if(chooses_device || is_any_of(command, {"export", "calibration_tensorfile"})));
  command
      .add_flag("--no_cuda_graph", flags.no_cuda_graph, "On a GPU, launch each kernel by itself")
      ->group(group_if(chooses_device));
  command.add_flag("--multi-node", flags.multi_node)->group(kHidden);
  command.add_option("--mpirun-arg", flags.mpirun_arg)->group(kHidden);
  command.add_flag("--launch_cuda_blocking", flags.launch_cuda_blocking)->group(kHidden);
}

void declare_log_flags(CLI::App& command, CommonFlags& flags) {
  constexpr const char* kGroup = "Output";
  command.add_flag("--json", flags.json, "Print the result as JSON, and the log on standard error")
      ->group(kGroup);
  CLI::Option* quiet =
      command.add_flag("-q,--quiet", flags.quiet, "Show only warnings and errors")->group(kGroup);
  command.add_flag("-v,--verbose", flags.verbose, "Show the whole log, with debug records")
      ->excludes(quiet)
      ->group(kGroup);
  command.add_option("--log_file", flags.log_file, "Append the log to this file")->group(kGroup);
}

// Returns the device to use. Asking for GPUs turns "auto" into "GPU", so a missing one is an error.
backend_choice::Choice device_choice(const CommonFlags& flags) {
  const bool asks_for_gpu = flags.gpus || !flags.gpu_index.empty();
  return flags.device == backend_choice::Choice::kAuto && asks_for_gpu
             ? backend_choice::Choice::kGpu
             : flags.device;
}

std::filesystem::path tuning_cache_file() {
  const std::filesystem::path file = "detectnet_v2/cudnn_engines.txt";
  if (const char* folder = std::getenv("XDG_CACHE_HOME"); folder && *folder) return folder / file;
  if (const char* home = std::getenv("HOME")) return home / (".cache" / file);
  return {};
}

}  // namespace

CLI::Validator real_range(double least, double most) {
  const auto refuse_nan = [](const std::string& text) {
    return std::isnan(std::strtod(text.c_str(), nullptr)) ? text + " is not a number" : "";
  };
  return CLI::Range(least, most) & CLI::Validator(refuse_nan, "");
}

Size parse_size(const std::string& flag, const std::string& text) {
  const auto side = [&](std::string_view digits) {
    int value = 0;
    const auto* end = std::from_chars(digits.begin(), digits.end(), value).ptr;
    if (end == digits.end() && value >= 1 && value <= graph::kMaxExtent) return value;
    throw CLI::ValidationError(
        flag, fmt::format("{} is not WIDTHxHEIGHT, such as 960x544, with sides up to {}", text,
                          graph::kMaxExtent));
  };
  const std::size_t cross = text.find_first_of("xX");
  return {side(text.substr(0, cross)), side(cross == text.npos ? "" : text.substr(cross + 1))};
}

void set_examples(CLI::App& command, std::initializer_list<std::string_view> examples) {
  command.footer(
      fmt::format("Examples:\n    detectnet_v2 {}", fmt::join(examples, "\n    detectnet_v2 ")));
}

// Every subcommand takes every one of these, as in TAO, but --help shows only those that it uses.
void declare_common_flags(CLI::App& command, CommonFlags& flags) {
  command.add_option("--set", flags.overrides, "Override a field of the spec; repeatable")
      ->type_name("FIELD=VALUE")
      ->allow_extra_args(false)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->group(is_any_of(command, {"init", "prune", "compare"}) ? kHidden : "OPTIONS");
  declare_device_flags(command, flags);
  declare_log_flags(command, flags);
}

void check_common_flags(const CLI::App& command, const CommonFlags& flags) {
  if (flags.use_amp && !takes_amp(command)) {
    throw CLI::ValidationError("--use_amp", "only train, benchmark and check take it");
  }
  if (rank_count(flags) > 1 && command.get_name() != "train") {
    throw CLI::ValidationError("--gpus", "only train runs on several GPUs or ranks");
  }
  const std::set<int> distinct(flags.gpu_index.begin(), flags.gpu_index.end());
  const auto named = static_cast<int>(flags.gpu_index.size());
  if (std::ssize(distinct) != named || (named > 0 && flags.gpus.value_or(named) != named)) {
    throw CLI::ValidationError("--gpu_index", "give one distinct index for each of --gpus");
  }
}

void apply_common_flags(const CommonFlags& flags) {
  log::set_verbose(flags.verbose);
  log::set_quiet(flags.quiet);
  // The launcher has already redirected the output of the ranks that it starts.
  if (!flags.log_file.empty() && !is_launched()) log::redirect_to(flags.log_file);
  if (flags.launch_cuda_blocking) setenv("CUDA_LAUNCH_BLOCKING", "1", 1);
}

void declare_key_flag(CLI::App& command) {
  command.add_option("-k,--key", "Accepted for TAO's scripts; models are not encrypted");
}

void declare_determinism_flag(CLI::App& command, bool& deterministic) {
  command
      .add_flag("--enable_determinism", deterministic,
                "On a GPU, give the same bits in every run, at some cost in speed")
      ->group(kDeviceFlags);
}

void declare_cache_flag(CLI::App& command, std::optional<double>& gigabytes) {
  command
      .add_option("--cache_gb", gigabytes,
                  "GiB of decoded images to keep on each host (default: half of the free memory)")
      ->check(real_range(0, 1e6))
      ->group(kDeviceFlags);
}

CLI::Option* declare_tile_flag(CLI::App& command, bool& tiles) {
  return command.add_flag("--tile", tiles,
                          "See large images in overlapping tiles, to find small objects");
}

int rank_count(const CommonFlags& flags) {
  if (flags.num_processes > 0) return flags.num_processes;
  return flags.gpus.value_or(std::max(static_cast<int>(flags.gpu_index.size()), 1));
}

std::unique_ptr<device::Backend> open_backend(const CommonFlags& flags, bool deterministic,
                                              comm::Ranks* ranks) {
  const comm::Placement place = ranks ? ranks->placement() : comm::Placement{};
  device::BackendOptions options{
      .threads = threads_of_rank(flags, place),
      .deterministic = deterministic,
      .records_graphs = !flags.no_cuda_graph && !flags.launch_cuda_blocking,
      .tuning_cache = tuning_cache_file(),
      .warn = [](const std::string& message) { log::warning("{}", message); },
      .explain = [](const std::string& message) { log::debug("{}", message); }};
  if (ranks)
    options.warn = [ranks](const std::string& message) { ranks->watchdog().warn(message); };
  if (flags.device != backend_choice::Choice::kCpu) {
    const std::vector<std::string> gpus = backend_choice::visible_gpus(flags.device);
    if (!gpus.empty()) {
      options.gpu_index = backend_choice::gpu_of_rank(place.local_rank, flags.gpu_index, gpus);
    }
  }
  return backend_choice::open_backend(device_choice(flags), options);
}

int loader_threads(const CommonFlags& flags, const comm::Placement& place) {
  return std::min(threads_of_rank(flags, place), kMostLoaderThreads);
}

std::unique_ptr<device::Backend> open_cpu_backend(CommonFlags flags) {
  flags.device = backend_choice::Choice::kCpu;
  return open_backend(flags);
}

}  // namespace dnv2::cli
