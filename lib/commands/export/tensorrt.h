// Engines are built on the machine that runs them, so export only says how.
#pragma once

#include <filesystem>
#include <string>

#include "commands/export/deployment.h"

namespace dnv2::exporter {

// The static batch size, or else the largest that an engine is to take.
int engine_batch_size(const Deployment& deployment, const EngineSettings& engine);

// Where DeepStream itself saves the engine that it builds on the first GPU.
std::filesystem::path default_engine_file(const Deployment& deployment,
                                          const EngineSettings& engine);

// Ready to paste into a shell.
std::string trtexec_command(const Deployment& deployment, const EngineSettings& engine);

}  // namespace dnv2::exporter
