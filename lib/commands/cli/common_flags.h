// The flags that every subcommand takes, and the rules for parsing flags.
#pragma once

#include <CLI/CLI.hpp>

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/geometry.h"
#include "compute/backend_choice/backends.h"
#include "compute/device/backend.h"
#include "distributed/comm/ranks.h"
#include "spec/load.h"

namespace dnv2::cli {

struct CommonFlags {
  std::vector<std::string> arguments;  // the whole command line, for the launcher to pass on
  std::optional<int> gpus;
  std::vector<int> gpu_index;
  int num_processes = -1;
  bool multi_node = false;
  std::string mpirun_arg;
  bool launch_cuda_blocking = false;
  bool use_amp = false;
  bool verbose = false;
  bool quiet = false;
  bool json = false;
  std::filesystem::path log_file;
  backend_choice::Choice device = backend_choice::Choice::kAuto;
  std::optional<int> threads;
  bool no_cuda_graph = false;
  spec::Overrides overrides;
};

// Adds a flag whose value is one of the names in `table`.
template <typename Choice>
CLI::Option* add_choice(CLI::App& command, const char* flag, Choice& choice,
                        const std::map<std::string, Choice>& table, const char* help) {
  return command
      .add_option_function<std::string>(
          flag, [&choice, table](const std::string& name) { choice = table.at(name); }, help)
      ->check(CLI::IsMember(table));
}

// Returns a validator like CLI::Range that also refuses "nan", which CLI::Range lets pass.
CLI::Validator real_range(double least, double most);

// Reads "960x544". Throws CLI::ValidationError, which names `flag`, for any other text.
Size parse_size(const std::string& flag, const std::string& text);

// Ends a subcommand's --help with these command lines, given without the program's name.
void set_examples(CLI::App& command, std::initializer_list<std::string_view> examples);

// Expands abbreviated flags of the subcommand that `arguments` starts with. TAO accepts any unique
// prefix of a long flag, and short flags of several letters; CLI11 accepts neither. Flags that TAO
// lacks cannot be abbreviated, so a new one never makes someone's script ambiguous. Throws
// CLI::ValidationError for an ambiguous prefix.
std::vector<std::string> expand_abbreviations(CLI::App& program,
                                              std::vector<std::string> arguments);

void declare_common_flags(CLI::App& command, CommonFlags& flags);

// Throws CLI::ValidationError for flags that contradict each other or the subcommand.
void check_common_flags(const CLI::App& command, const CommonFlags& flags);

// Applies --verbose, --quiet, --log_file and --launch_cuda_blocking to this process.
void apply_common_flags(const CommonFlags& flags);

// Adds TAO's -k flag. Its value is never read, so the key cannot reach a log or a file.
void declare_key_flag(CLI::App& command);

// These add --enable_determinism and --cache_gb, for the subcommands that run training steps.
void declare_determinism_flag(CLI::App& command, bool& deterministic);
void declare_cache_flag(CLI::App& command, std::optional<double>& gigabytes);

CLI::Option* declare_tile_flag(CLI::App& command, bool& tiles);

// Returns the number of ranks: -np if given, else --gpus, else the length of --gpu_index, or 1.
int rank_count(const CommonFlags& flags);

// Opens the backend for this process. `ranks`, if given, must outlive the backend.
std::unique_ptr<device::Backend> open_backend(const CommonFlags& flags, bool deterministic = false,
                                              comm::Ranks* ranks = nullptr);
int loader_threads(const CommonFlags& flags, const comm::Placement& place = {});

// Opens the CPU backend, whatever device the flags ask for.
std::unique_ptr<device::Backend> open_cpu_backend(CommonFlags flags);

}  // namespace dnv2::cli
