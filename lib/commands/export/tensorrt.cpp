#include "commands/export/tensorrt.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/text.h"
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
                     engine_batch_size(deployment, engine),
                     ascii_lower(precision_name(engine.precision)));
}

}  // namespace dnv2::exporter
