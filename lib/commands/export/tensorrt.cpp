#include "commands/export/tensorrt.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "base/shell_words.h"
#include "model/io/onnx_terms.h"

namespace dnv2::exporter {
namespace {

std::string_view precision_name(Precision precision) {
  constexpr std::array kNames = {"fp32", "fp16", "int8"};
  return kNames.at(static_cast<std::size_t>(precision));
}

}  // namespace

int engine_batch_size(const Deployment& deployment, const EngineSettings& engine) {
  return deployment.batch_size.value_or(
      std::max({engine.min_batch, engine.opt_batch, engine.max_batch}));
}

std::filesystem::path default_engine_file(const Deployment& deployment,
                                          const EngineSettings& engine) {
  return fmt::format("{}_b{}_gpu0_{}.engine", deployment.engine_source.string(),
                     engine_batch_size(deployment, engine), precision_name(engine.precision));
}

std::string trtexec_command(const Deployment& deployment, const EngineSettings& engine) {
  const auto file = engine.file.empty() ? default_engine_file(deployment, engine) : engine.file;
  std::vector<std::string> words = {"trtexec", "--onnx=" + deployment.file.string(),
                                    "--saveEngine=" + file.string()};
  const auto add_shape = [&](std::string_view bound, int batch) {
    const auto [channels, size, stride] = deployment.graph.input_shape();
    // trtexec needs these quotes around a name that has a colon.
    words.push_back(fmt::format("--{}Shapes='{}':{}x{}x{}x{}", bound, model_io::kOnnxInput, batch,
                                channels, size.height, size.width));
  };
  if (!deployment.batch_size) {
    add_shape("min", engine.min_batch);
    add_shape("opt", std::max(engine.min_batch, engine.opt_batch));
    add_shape("max", engine_batch_size(deployment, engine));
  }
  if (engine.has_qdq) {
    words.emplace_back("--stronglyTyped");
  } else if (engine.precision != Precision::kFp32) {
    words.push_back(fmt::format("--{}", precision_name(engine.precision)));
  }
  if (engine.uses_cache()) words.push_back("--calib=" + engine.cache.string());
  if (engine.workspace_bytes) {
    words.push_back(fmt::format("--memPoolSize=workspace:{}",
                                divide_up<std::int64_t>(*engine.workspace_bytes, kMebibyte)));
  }
  if (engine.strict_types && !engine.has_qdq) words.emplace_back("--precisionConstraints=obey");
  return shell_command(words);
}

}  // namespace dnv2::exporter
