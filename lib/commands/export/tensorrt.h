// Engines are built on the machine that runs them, so export only says how.
#pragma once

#include <filesystem>
#include <string>

#include "commands/export/deployment.h"

namespace dnv2::exporter {

// Returns the static batch size if there is one, or else the engine's largest batch size.
int engine_batch_size(const Deployment& deployment, const EngineSettings& engine);

// Returns the path at which DeepStream saves the engine that it builds on GPU 0.
std::filesystem::path default_engine_file(const Deployment& deployment,
                                          const EngineSettings& engine);

// Returns the trtexec command that builds the engine, quoted for a shell.
std::string trtexec_command(const Deployment& deployment, const EngineSettings& engine);

}  // namespace dnv2::exporter
