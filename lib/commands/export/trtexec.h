// Builds TensorRT engines with trtexec, or tells the user how to.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "commands/export/deployment.h"

namespace dnv2::exporter {

// Returns the commands that build the engine, quoted for a shell: one for TensorRT 11, and one for
// TensorRT 10 if that differs.
std::vector<std::string> trtexec_commands(const Deployment& deployment,
                                          const EngineSettings& engine, const ConfigFiles& files);

// An installed trtexec. An engine runs only on the kind of GPU, and the TensorRT, that built it.
class Trtexec {
 public:
  // Throws InputError if there is no trtexec, or if it cannot build the engine that is asked for.
  Trtexec(const Deployment& deployment, EngineSettings engine);

  // Returns the bytes of an engine, from those of an ONNX file and of its INT8 cache, if it has
  // one.
  std::string build(const Deployment& deployment, const std::string& onnx,
                    const std::string& cache) const;

 private:
  EngineSettings engine_;
  std::filesystem::path program_;
  bool takes_precision_flags_ = false;
};

}  // namespace dnv2::exporter
