// One input with the outputs that the exported model must give for it, to check a runtime by.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "commands/export/deployment.h"
#include "compute/device/backend.h"

namespace dnv2::exporter {

// The contents of its files, by name. Without `image` it is of a drawn pattern, since an export
// travels to people who may not see the dataset.
std::map<std::string, std::string> make_sample(const Deployment& deployment,
                                               const std::filesystem::path& image,
                                               device::Backend& backend);

}  // namespace dnv2::exporter
