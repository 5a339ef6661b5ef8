#include <fmt/ranges.h>

#include <map>

#include "commands/cli/common_flags.h"

namespace dnv2::cli {
namespace {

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
    if (option->get_group() == kOwnFlags) continue;
    for (const std::string& name : option->get_lnames()) {
      if (name.starts_with(flag.substr(2))) matches.push_back("--" + name);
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
