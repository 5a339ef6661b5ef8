#pragma once

#include <CLI/CLI.hpp>

#include <string>
#include <vector>

namespace dnv2::cli {

// Expands abbreviated flags of the subcommand that `arguments` starts with. TAO accepts any unique
// prefix of a long flag, and short flags of several letters; CLI11 accepts neither. Throws
// CLI::ValidationError for an ambiguous prefix.
std::vector<std::string> expand_abbreviations(CLI::App& program,
                                              std::vector<std::string> arguments);

}  // namespace dnv2::cli
