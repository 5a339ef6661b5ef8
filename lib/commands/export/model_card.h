// Describes an export, in the log and in the model card that travels with it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/export/deployment.h"
#include "commands/export/self_check.h"

namespace dnv2::exporter {

// Returns a sentence for the input, for each output, and for how boxes are decoded.
std::vector<std::string> describe_tensors(const Request& request, const Deployment& deployment);

// Returns the card, in Markdown. `files` and `config` are names in the export's folder.
std::string format_model_card(const Request& request, const Deployment& deployment,
                              const std::optional<Verdict>& verdict, const ConfigFiles& files,
                              const std::filesystem::path& config);

}  // namespace dnv2::exporter
