// Information about this process and the machine that it runs on.
#pragma once

#include <filesystem>
#include <string>

namespace dnv2 {

// Returns the number of cores this process may run on, capped by its container's CPU quota.
int usable_cores();

std::string host_name();

std::filesystem::path program_path();

// Returns the parent of the executable's bin/ or tests/ folder. Loadable modules are in its lib/.
std::filesystem::path install_prefix();

}  // namespace dnv2
