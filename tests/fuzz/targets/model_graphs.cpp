// Fuzzes the model readers. An input is Keras's JSON if it starts with a brace, and otherwise ONNX.

#include <algorithm>
#include <cmath>

#include "base/files.h"
#include "fuzz/targets/targets.h"
#include "model/graph/fold.h"
#include "model/graph/quantize.h"
#include "model/io/config_reader.h"
#include "model/io/config_writer.h"
#include "model/io/onnx_writer.h"
#include "model/io/small_model.h"
#include "support/test_files.h"

namespace dnv2::fuzz {
namespace {

void read_model_graph(std::string_view input) {
  const model_io::Model model = input.starts_with('{')
                                    ? model_io::read_config(input, model_io::Heads::kRequired,
                                                            graph::WeightAllowance(input.size()))
                                    : model_io::read_model(scratch_file("model.onnx", input));
  for (const graph::Layer& layer : model.graph.layers()) {
    require(layer.shape.channels > 0 && layer.shape.size.area() > 0, "no empty layer");
    for (const graph::Weight& weight : layer.weights) {
      require(std::ranges::all_of(weight.values, [](float it) { return std::isfinite(it); }),
              "finite weights");
    }
  }
  // Also fuzz the graph transformations that export starts with.
  fold_for_inference(without_quantization(model.graph));
}

std::vector<std::string> model_graph_seeds() {
  const auto [plain, metadata] = model_io::small_model();
  const graph::Graph quantized = for_quantized_training(plain);
  return {model_io::write_config(plain, metadata.regularizer),
          model_io::write_config(quantized, {}),
          encode_onnx(plain, metadata, {.recoding = {.factor = 0.5, .shift = 0.25}}),
          encode_onnx(quantized, metadata,
                      {.opset = model_io::kOldestQdqOpset, .kernel_steps = {{"conv", {1, 2}}}}),
          read_file(test::data_path("fuzz/tf2onnx_idioms.onnx"))};
}

}  // namespace

Target model_graphs_target() { return {"model_graphs", read_model_graph, model_graph_seeds}; }

}  // namespace dnv2::fuzz
