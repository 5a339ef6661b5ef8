#include "compute/backend_cuda/module/engines.h"

#include <cudnn_frontend.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "base/error.h"

namespace dnv2::backend_cuda {

namespace fe = cudnn_frontend;

// Exposes an engine's numerical notes, which cudnn-frontend can filter by but not return.
class EngineGraph : public fe::graph::Graph {
 public:
  bool has_note(std::int64_t index, fe::NumericalNote_t note) const {
    return std::ranges::count(plans.numeric_notes.at(index), note) > 0;
  }
};

namespace {

using Graph = EngineGraph;
using fe::graph::Tensor_attributes;

enum TensorId : std::int64_t { kInput = 1, kKernel, kOutput };

void require(fe::error_t status, std::string_view call, std::string_view subject) {
  if (status.is_good()) return;
  throw Error("cuDNN: {} failed for {}: {}", call, subject, status.get_message());
}

fe::DataType_t frontend_type(device::DataType type) {
  if (type == device::DataType::kFloat32) return fe::DataType_t::FLOAT;
  return type == device::DataType::kFloat16 ? fe::DataType_t::HALF : fe::DataType_t::BFLOAT16;
}

// cuDNN lists dimensions as NCHW, and the strides make them NHWC. It assumes 16-byte alignment.
Tensor_attributes& lay_out(Tensor_attributes& tensor, TensorId id, const device::Shape& shape) {
  const std::int64_t pixel = shape.channels;
  const std::int64_t row = pixel * shape.width;
  return tensor.set_uid(id)
      .set_dim({shape.batch, shape.channels, shape.height, shape.width})
      .set_stride({row * shape.height, 1, row, pixel});
}

template <typename Attributes>
Attributes attributes_of(const Window& window) {
  Attributes attributes;
  attributes.set_padding({window.padding, window.padding})
      .set_stride({window.stride, window.stride})
      .set_dilation({1, 1});
  return attributes;
}

std::shared_ptr<Graph> graph_of(const Convolution& convolution) {
  auto graph = std::make_shared<Graph>();
  graph->set_io_data_type(frontend_type(convolution.type))
      .set_compute_data_type(fe::DataType_t::FLOAT);
  const auto given = [&](TensorId id, const device::Shape& shape) {
    Tensor_attributes tensor;
    return graph->tensor(lay_out(tensor, id, shape));
  };

  const auto& [pass, window, input, kernel, output, type] = convolution;
  if (pass == Pass::kForward) {
    const auto result = graph->conv_fprop(given(kInput, input), given(kKernel, kernel),
                                          attributes_of<fe::graph::Conv_fprop_attributes>(window));
    lay_out(*result, kOutput, output).set_output(true);
  } else if (pass == Pass::kBackwardData) {
    const auto result = graph->conv_dgrad(given(kOutput, output), given(kKernel, kernel),
                                          attributes_of<fe::graph::Conv_dgrad_attributes>(window));
    lay_out(*result, kInput, input).set_output(true);
  } else {
    const auto result = graph->conv_wgrad(given(kOutput, output), given(kInput, input),
                                          attributes_of<fe::graph::Conv_wgrad_attributes>(window));
    lay_out(*result, kKernel, kernel).set_output(true);
  }
  return graph;
}

// Points the cuDNN graph at the target GPU. Returns its cuDNN handle, or null for a DescribedGpu.
cudnnHandle_t aim_at(Graph& graph, const EngineTarget& target) {
  const auto* gpu = std::get_if<DescribedGpu>(&target);
  if (!gpu) return std::get<cudnnHandle_t>(target);
  auto properties = std::make_shared<fe::DeviceProperties>();
  require(properties->deserialize({gpu->properties.begin(), gpu->properties.end()}), "deserialize",
          "a GPU's properties");
  graph.set_device_properties(properties).set_sm_version(gpu->sm_version);
  return nullptr;
}

void apply(const EngineRules& rules, Graph& graph) {
  graph.deselect_workspace_greater_than(static_cast<std::int64_t>(rules.max_workspace_bytes));
  // Exclude engines that would convert their inputs to 16 bits. TF32 engines stay allowed.
  graph.deselect_numeric_notes({fe::NumericalNote_t::DOWN_CONVERT_INPUTS});
  if (!rules.admits_narrow_sums) {
    graph.deselect_numeric_notes({fe::NumericalNote_t::REDUCED_PRECISION_REDUCTION});
  }
  if (rules.deterministic) graph.deselect_numeric_notes({fe::NumericalNote_t::NONDETERMINISTIC});
}

std::string name_at(const Graph& graph, std::int64_t index) {
  std::string name;
  require(graph.get_plan_name_at_index(index, name), "get_plan_name_at_index", "a convolution");
  return name;
}

// Orders engines with tensor cores first; cuDNN's heuristics sometimes rank others higher.
std::vector<std::int64_t> tensor_cores_first(const Graph& graph) {
  std::vector<std::int64_t> indices(graph.get_execution_plan_count());
  std::iota(indices.begin(), indices.end(), 0);
  std::ranges::stable_partition(indices, [&](std::int64_t index) {
    return graph.has_note(index, fe::NumericalNote_t::TENSOR_CORE);
  });
  return indices;
}

}  // namespace

std::string format_as(const EngineNotes& notes) {
  return fmt::format("{}tensor cores, {}deterministic{}", notes.tensor_cores ? "" : "no ",
                     notes.nondeterministic ? "not " : "",
                     notes.narrow_sums ? ", 16-bit sums" : "");
}

Engine::Engine(std::shared_ptr<const Graph> graph, std::int64_t index)
    : graph_(std::move(graph)), index_(index) {
  std::int64_t bytes = 0;
  require(graph_->get_workspace_size_plan_at_index(index_, bytes),
          "get_workspace_size_plan_at_index", "a convolution");
  workspace_bytes_ = static_cast<std::size_t>(bytes);
}

std::string Engine::name() const { return name_at(*graph_, index_); }

EngineNotes Engine::notes() const {
  using enum fe::NumericalNote_t;
  return {.tensor_cores = graph_->has_note(index_, TENSOR_CORE),
          .narrow_sums = graph_->has_note(index_, REDUCED_PRECISION_REDUCTION),
          .nondeterministic = graph_->has_note(index_, NONDETERMINISTIC)};
}

void Engine::run(cudnnHandle_t handle, const Addresses& addresses, void* workspace) const {
  std::unordered_map<std::int64_t, void*> tensors{
      {kInput, addresses.input}, {kKernel, addresses.kernel}, {kOutput, addresses.output}};
  require(graph_->execute_plan_at_index(handle, tensors, workspace, index_),
          "execute_plan_at_index", "a convolution");
}

std::vector<Engine> find_engines(const Convolution& convolution, const EngineTarget& target,
                                 const EngineRules& rules) {
  const std::string subject = describe(convolution);
  const std::shared_ptr<Graph> graph = graph_of(convolution);
  cudnnHandle_t handle = aim_at(*graph, target);
  require(graph->validate(), "validate", subject);
  require(graph->build_operation_graph(handle), "build_operation_graph", subject);
  require(graph->create_execution_plans({fe::HeurMode_t::A, fe::HeurMode_t::FALLBACK}),
          "create_execution_plans", subject);
  apply(rules, *graph);
  require(graph->check_support(), "check_support", subject);

  std::vector<Engine> engines;
  std::set<std::string> seen;  // cuDNN's main and fallback heuristics can list the same engine
  for (const std::int64_t index : tensor_cores_first(*graph)) {
    if (engines.size() == rules.max_count) break;
    const std::string name = name_at(*graph, index);
    if ((!rules.name.empty() && name != rules.name) || !seen.insert(name).second) continue;
    // Building fails for an engine that `rules` filtered out, so such engines are skipped here.
    if (graph->build_plan_at_index(index).is_good()) engines.emplace_back(graph, index);
  }
  if (engines.empty()) throw Error("cuDNN: no engine could be built for {}", subject);
  return engines;
}

std::string describe(const Convolution& convolution) {
  const auto& [pass, window, input, kernel, output, type] = convolution;
  const char* result = pass == Pass::kBackwardData ? "data gradient" : "weight gradient";
  return fmt::format(
      "the {} of a {}x{} {} convolution with stride {}, from {} to {} channels, on {} images of "
      "{}x{}",
      pass == Pass::kForward ? "output" : result, window.size, window.size, name_of(type),
      window.stride, input.channels, output.channels, input.batch, input.width, input.height);
}

}  // namespace dnv2::backend_cuda
