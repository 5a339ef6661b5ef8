#include "model/io/model_file.h"

#include <H5Cpp.h>
#include <fmt/ranges.h>

#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "model/io/config_reader.h"
#include "model/io/format.h"
#include "model/io/hdf5_reader.h"
#include "model/io/onnx_reader.h"

namespace dnv2::model_io {
namespace {

// Fills a layer's weights by position, since tensor names change when TAO prunes or reloads.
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
  model.metadata.thresholds =
      parse_thresholds(contents.thresholds, model.metadata.class_names.size());
  return model;
}

Model exact_model(OnnxContents contents) {
  if (contents.approximation) {
    throw InputError("{}. The file can serve only as pretrained_model_file, without load_graph",
                     *contents.approximation);
  }
  return std::move(contents.model);
}

// Returns true for HDF5, and false for what may be ONNX. Throws InputError if it can be neither.
bool is_hdf5(const std::filesystem::path& path) {
  std::error_code failure;
  const std::filesystem::file_status status = std::filesystem::status(path, failure);
  if (failure) throw InputError("cannot read: {}", failure.message());
  if (!is_regular_file(status))
    throw InputError("not a file; give the path of a .hdf5 or .onnx model");
  if (file_size(path) == 0) throw InputError("the file is empty; copy or download it again");

  H5::Exception::dontPrint();
  const bool has_signature = H5Fis_accessible(path.c_str(), H5P_DEFAULT) > 0;
  // Keras files may hold the optimiser's state too. ONNX files hold only weights, of 4 bytes each.
  const std::uintmax_t limit = has_signature ? kMaxFileBytes : 4 * graph::kMaxWeights;
  if (file_size(path) > limit) {
    throw InputError("larger than the limit of {} MiB; is it a model?", limit / kMebibyte);
  }
  return has_signature;
}

auto with_path_in_errors(const std::filesystem::path& path, const auto& read) {
  try {
    return read();
  } catch (const InputError& error) {
    throw InputError(Location{path}, "{}", error.reason());
  }
}

}  // namespace

BestThreshold Metadata::threshold_of(std::string_view class_name) const {
  for (std::size_t i = 0; i < thresholds.size(); ++i) {
    if (ascii_lower(class_names[i]) == ascii_lower(class_name)) return thresholds[i];
  }
  return {};
}

Model read_model(const std::filesystem::path& path, Heads heads) {
  return with_path_in_errors(path, [&] {
    return is_hdf5(path) ? read_keras_model(path, heads) : exact_model(read_onnx(path));
  });
}

graph::Graph decode_onnx_graph(const std::string& bytes) {
  onnx::Model file;
  if (!file.ParseFromString(bytes)) throw Error("the exported bytes are not ONNX");
  return exact_model(read_layers(file.graph(), graph::WeightAllowance(bytes.size()))).graph;
}

StoredWeights read_weights(const std::filesystem::path& path) {
  return with_path_in_errors(path, [&] {
    return is_hdf5(path) ? read_hdf5(path).weights : weights_of(read_onnx(path).model.graph);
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
