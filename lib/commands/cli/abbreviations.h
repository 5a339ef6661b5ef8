#pragma once

#include <CLI/CLI.hpp>

#include <string>
#include <vector>

namespace dnv2::cli {

// TAO takes any unique prefix of a long flag, and short flags of several letters. This spells such
// flags out, for the subcommand that `arguments` starts with. Throws CLI::ValidationError for a
// prefix of several flags.
std::vector<std::string> expand_abbreviations(CLI::App& program,
                                              std::vector<std::string> arguments);

}  // namespace dnv2::cli
