#include <absl/strings/str_split.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

#include "commands/cli/common_flags.h"

namespace dnv2::cli {
namespace {

// Returns whether a long flag is one of TAO's. Those never change, unlike ours.
bool is_taos(std::string_view flag) {
  static const std::set<std::string_view> flags = absl::StrSplit(
      "batch_size batches cal_cache_file cal_data_file cal_image_dir cal_json_file data_type "
      "dataset_export_spec enable_determinism engine_file equalization_criterion excluded_layers "
      "experiment_spec experiment_spec_file force_ptq framework gen_ds_config gpu_index gpus help "
      "image_dir key label_dir launch_cuda_blocking log_file max_batch_size max_batches "
      "max_workspace_size min_batch_size min_num_filters model model_name model_path mpirun-arg "
      "multi-node normalizer num_processes onnx_route opt_batch_size output_file output_filename "
      "output_path pruning_granularity pruning_threshold results_dir static_batch_size "
      "strict_type_constraints target_opset use_amp use_training_set use_validation_set "
      "validation_fold verbose verbosity",
      ' ');
  return flags.contains(flag);
}

std::string spell_out(const CLI::App& command, const std::string& flag) {
  // CLI11 would read -np as -n p.
  static const std::map<std::string, std::string> long_names = {
      {"-np", "--num_processes"},          {"-pth", "--pruning_threshold"},
      {"-eq", "--equalization_criterion"}, {"-pg", "--pruning_granularity"},
      {"-nf", "--min_num_filters"},        {"-el", "--excluded_layers"}};
  if (const auto known = long_names.find(flag);
      known != long_names.end() && command.get_option_no_throw(known->second)) {
    return known->second;
  }
  if (!flag.starts_with("--") || flag == "--" || command.get_option_no_throw(flag)) return flag;
  std::vector<std::string> matches;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) {
      if (name.starts_with(flag.substr(2)) && is_taos(name)) matches.push_back("--" + name);
    }
  }
  if (matches.size() > 1) {
    throw CLI::ValidationError(flag, fmt::format("could be {}", fmt::join(matches, " or ")));
  }
  return matches.empty() ? flag : matches.front();
}

}  // namespace

std::vector<std::string> expand_abbreviations(CLI::App& program,
                                              std::vector<std::string> arguments) {
  const CLI::App* command =
      arguments.empty() ? nullptr : program.get_subcommand_no_throw(arguments.front());
  if (!command) return arguments;
  for (std::string& argument : arguments) {
    const std::string flag = argument.substr(0, argument.find('='));
    argument.replace(0, flag.size(), spell_out(*command, flag));
  }
  return arguments;
}

}  // namespace dnv2::cli
