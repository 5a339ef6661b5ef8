// The specs that init writes. Users' text goes only inside quotes, escaped, and never in a comment.
#pragma once

#include <filesystem>
#include <string>

#include "commands/init/choices.h"
#include "spec/convert.h"
#include "spec/experiment.h"

namespace dnv2::init {

std::string convert_spec_text(const spec::Folder& folder);

std::string train_spec_text(const Choices& choices, spec::Recipe recipe,
                            const std::filesystem::path& records_prefix,
                            const std::filesystem::path& data);

std::string inference_spec_text(const Choices& choices, spec::Recipe recipe,
                                const std::filesystem::path& model);

}  // namespace dnv2::init
