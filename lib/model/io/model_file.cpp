#include "model/io/model_file.h"

#include <fmt/ranges.h>

#include <utility>

#include "base/error.h"
#include "model/io/config_reader.h"
#include "model/io/file_kind.h"
#include "model/io/format.h"
#include "model/io/hdf5_reader.h"
#include "model/io/onnx_reader.h"

namespace dnv2::model_io {
namespace {

// Tensors are matched by position: their names change when TAO prunes or reloads a model.
void fill_layer(graph::Layer& layer, std::vector<StoredTensor> stored) {
  if (stored.size() != layer.weights.size()) {
    throw InputError("layer {} needs {} tensors of weights, and the file holds {}", layer.name,
                     layer.weights.size(), stored.size());
  }
  for (std::size_t i = 0; i < stored.size(); ++i) {
    graph::Weight& weight = layer.weights[i];
    if (stored[i].shape != weight.shape) {
      throw InputError("layer {} needs a {} of shape {}, and the file holds {}", layer.name,
                       weight.name(), weight.shape, stored[i].shape);
    }
    if (weight.role == graph::WeightRole::kRange && stored[i].values[0] < 0) {
      throw InputError("layer {} has a negative {}", layer.name, weight.name());
    }
    weight.values = std::move(stored[i].values);
  }
}

Model read_keras_model(const std::filesystem::path& path, Heads heads) {
  FileContents contents = read_hdf5(path);
  if (!contents.model_config) {
    throw InputError(
        "holds weights but no network. It can serve only as pretrained_model_file, without "
        "load_graph");
  }
  Model model = read_config(*contents.model_config, heads, graph::WeightAllowance(file_size(path)));
  for (graph::LayerId id = 0; id < model.graph.size(); ++id) {
    fill_layer(model.graph[id], std::move(contents.weights[model.graph[id].name]));
  }
  model.metadata.class_names = std::move(contents.class_names);
  model.metadata.spec_text = std::move(contents.spec_text);
  model.metadata.frames = parse_frames(contents.frames);
  return model;
}

Model exact_model(OnnxContents contents) {
  if (contents.approximation) {
    throw InputError("{}. The file can serve only as pretrained_model_file, without load_graph",
                     *contents.approximation);
  }
  return std::move(contents.model);
}

auto naming_the_file(const std::filesystem::path& path, const auto& read) {
  try {
    return read();
  } catch (const InputError& error) {
    throw InputError(Location{path}, "{}", error.what());
  }
}

}  // namespace

Model read_model(const std::filesystem::path& path, Heads heads) {
  return naming_the_file(path, [&] {
    return identify_file(path) == FileKind::kOnnx ? exact_model(read_onnx(path))
                                                  : read_keras_model(path, heads);
  });
}

StoredWeights read_weights(const std::filesystem::path& path) {
  return naming_the_file(path, [&] {
    return identify_file(path) == FileKind::kOnnx ? weights_of(read_onnx(path).model.graph)
                                                  : read_hdf5(path).weights;
  });
}

StoredWeights weights_of(const graph::Graph& graph) {
  StoredWeights weights;
  for (const graph::Layer& layer : graph.layers()) {
    std::vector<StoredTensor>& tensors = weights[layer.name];
    for (const graph::Weight& weight : layer.weights) {
      tensors.push_back({weight.shape, weight.values});
    }
  }
  return weights;
}

}  // namespace dnv2::model_io
