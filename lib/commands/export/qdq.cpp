#include "commands/export/qdq.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <variant>
#include <vector>

#include "model/graph/fold.h"

namespace dnv2::exporter {
namespace {

// The smallest weight scale: it must be positive, and a bias divided by it must fit in 32 bits.
constexpr float kLeastKernelStep = 1e-6F;

float least_step_for(float weight) {
  return weight > 0 ? weight / kInt8Steps : -weight / (kInt8Steps + 1);
}

float rounded(float weight, float step) { return std::rint(weight / step) * step; }

bool may_be_int8(const graph::Layer& layer) { return layer.is<graph::Conv>() && !layer.is_head(); }

// A network's kernels and their INT8 quantisation steps, with batch norms folded in. Folding scales
// a filter's weights and its step equally, so the integer weights that QAT chose are preserved.
struct TrainedKernels {
  graph::Graph weights;  // kernels rounded as in training
  graph::Graph steps;    // each kernel weight replaced by its step; 0 without QAT
};

TrainedKernels fold_as_trained(const graph::Graph& trained) {
  TrainedKernels kernels{trained, trained};
  for (graph::LayerId id = 0; id < trained.size(); ++id) {
    const auto* conv = std::get_if<graph::Conv>(&trained[id].kind);
    if (conv == nullptr) continue;
    std::vector<float>& kernel = kernels.weights[id].weights[0].values;
    const float step =
        conv->quantized ? least_step_for(std::ranges::max(kernel, {}, least_step_for)) : 0;
    std::ranges::fill(kernels.steps[id].weights[0].values, step);
    if (step == 0) continue;
    for (float& weight : kernel) weight = rounded(weight, step);
  }
  return {without_quantization(fold_for_inference(kernels.weights)),
          without_quantization(fold_for_inference(kernels.steps))};
}

// Rounds each filter to INT8 with the quantisation step from training, enlarged if it would clamp a
// weight. Returns each filter's step.
std::vector<float> round_filters(graph::Layer& conv, const graph::Layer& trained_steps) {
  std::vector<float>& kernel = conv.weights[0].values;
  std::vector<float> steps(conv.shape.channels, kLeastKernelStep);
  for (std::size_t i = 0; i < kernel.size(); ++i) {
    float& step = steps[i % steps.size()];
    step =
        std::max({step, std::abs(trained_steps.weights[0].values[i]), least_step_for(kernel[i])});
  }
  for (std::size_t i = 0; i < kernel.size(); ++i) {
    kernel[i] = rounded(kernel[i], steps[i % steps.size()]);
  }
  return steps;
}

// Returns the inputs of a layer that TensorRT needs as INT8. It fuses a convolution with the sum
// and ReLU after it, but only if the shortcut is quantised and the convolution's output is not.
std::vector<graph::LayerId> int8_inputs(const graph::Graph& graph, graph::LayerId id,
                                        const std::vector<std::vector<graph::LayerId>>& readers) {
  std::vector<graph::LayerId> inputs = graph[id].inputs;
  if (graph[id].is<graph::Add>()) {
    const auto fused = std::ranges::find_if(inputs, [&](graph::LayerId input) {
      return may_be_int8(graph[input]) && readers[input].size() == 1;
    });
    if (fused != inputs.end()) inputs.erase(fused);
    return inputs;
  }
  const auto* pool = std::get_if<graph::Pool>(&graph[id].kind);
  if (may_be_int8(graph[id]) || (pool && pool->kind == PoolKind::kAverage)) return inputs;
  return {};
}

}  // namespace

QdqModel to_qdq(const graph::Graph& trained, const graph::Ranges& ranges) {
  auto [graph, trained_steps] = fold_as_trained(trained);
  const auto readers = find_readers(graph);
  model_io::KernelScales steps;
  graph::Ranges placed;
  for (graph::LayerId id = 0; id < graph.size(); ++id) {
    if (may_be_int8(graph[id]) && ranges.contains(graph[graph[id].inputs[0]].name)) {
      steps[graph[id].name] = round_filters(graph[id], trained_steps[id]);
    }
    for (const graph::LayerId input : int8_inputs(graph, id, readers)) {
      if (const auto range = ranges.find(graph[input].name); range != ranges.end()) {
        placed.insert(*range);
      }
    }
  }
  return {with_quantizers(graph, placed), std::move(steps)};
}

}  // namespace dnv2::exporter
