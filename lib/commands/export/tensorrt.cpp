#include "commands/export/tensorrt.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "base/files.h"
#include "base/shell_words.h"
#include "model/io/onnx_terms.h"
#include "model/io/onnx_writer.h"

namespace dnv2::exporter {
namespace {

// The first line of the calibration cache, as TAO 5 writes it for TensorRT 8.5.3.
constexpr const char* kCacheHeader = "TRT-8503-EntropyCalibration2\n";

std::vector<std::pair<std::string, float>> by_tensor(const graph::Graph& graph,
                                                     const graph::Ranges& ranges) {
  const std::vector<std::string> names = model_io::onnx_tensor_names(graph);
  std::vector<std::pair<std::string, float>> tensors;
  for (graph::LayerId id = 0; id < graph.size(); ++id) {
    const auto range = ranges.find(graph[id].name);
    if (range != ranges.end()) tensors.emplace_back(names[id], range->second);
  }
  return tensors;
}

std::string_view precision_name(Precision precision) {
  constexpr std::array kNames = {"fp32", "fp16", "int8"};
  return kNames.at(static_cast<std::size_t>(precision));
}

}  // namespace

std::string format_calibration_cache(const graph::Graph& graph, const graph::Ranges& ranges) {
  std::string text = kCacheHeader;
  for (const auto& [name, range] : by_tensor(graph, ranges)) {
    text += fmt::format("{}: {:x}\n", name, std::bit_cast<std::uint32_t>(range / kInt8Steps));
  }
  return text;
}

std::string format_range_json(const graph::Graph& graph, const graph::Ranges& ranges) {
  nlohmann::ordered_json scales;
  for (const auto& [name, range] : by_tensor(graph, ranges)) scales[name] = range;
  return nlohmann::ordered_json{{"tensor_scales", scales}}.dump(4) + '\n';
}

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
