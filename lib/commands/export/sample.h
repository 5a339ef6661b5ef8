// A sample input with the outputs that the exported model must give, for testing a runtime.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "commands/export/deployment.h"
#include "compute/device/backend.h"

namespace dnv2::exporter {

// Returns the sample's files for `graph`, by name. If `image` is empty, the input is a drawn
// pattern, since an export may go to people who are not allowed to see the dataset.
std::map<std::string, std::string> make_sample(const Deployment& deployment,
                                               const graph::Graph& graph,
                                               const std::filesystem::path& image,
                                               device::Backend& backend);

}  // namespace dnv2::exporter
