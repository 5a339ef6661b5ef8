// Suggests, at the end of a command, the command that usually follows it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dnv2::report {

// Logs "Next, to PURPOSE: detectnet_v2 ARGUMENTS", quoted so that it can be pasted into a shell.
void suggest_next(std::string_view purpose, const std::vector<std::string>& arguments);

}  // namespace dnv2::report
