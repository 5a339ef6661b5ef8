#include "model/io/onnx_reader.h"

#include <nlohmann/json.hpp>

#include <map>

#include "base/error.h"
#include "base/files.h"
#include "base/json_depth.h"
#include "base/paths.h"
#include "model/graph/fold.h"
#include "model/io/bounded_message.h"
#include "model/io/finite.h"
#include "model/io/format.h"

namespace dnv2::model_io {
namespace {

using Properties = std::map<std::string, std::string, std::less<>>;

Properties our_properties(const onnx::Model& file) {
  Properties properties;
  for (const onnx::Model::Property& property : file.metadata_props()) {
    if (property.key().starts_with("dnv2_")) properties[property.key()] = property.value();
  }
  return properties;
}

// Returns false for a file truncated between two fields, which still parses. The operator sets are
// written after the graph, and our format version after our other properties.
bool is_complete(const onnx::Model& file) {
  const Properties properties = our_properties(file);
  return file.has_graph() && file.opset_import_size() > 0 &&
         (properties.empty() || properties.contains(kVersionAttribute));
}

void apply_properties(Properties properties, Model& model) {
  for (const auto& [key, text] : properties) {
    if (text.size() > kMaxTextBytes) {
      throw InputError("its {} is past the limit of {} MiB", key, kMaxTextBytes / kMebibyte);
    }
  }
  const auto parsed = [&](const char* key) {
    check_json_depth(properties[key]);
    return nlohmann::json::parse(properties[key]);
  };
  try {
    refuse_newer_format(parsed(kVersionAttribute));
    model.metadata.class_names = parsed(kClassNamesAttribute);
    model.metadata.spec_text = properties[kSpecAttribute];
    model.metadata.frames = parse_frames(properties[kFramesAttribute]);
    model.metadata.thresholds =
        parse_thresholds(properties[kThresholdsAttribute], model.metadata.class_names.size());
    const nlohmann::json recoded = parsed(kBoxRecodingAttribute);
    const graph::BoxRecoding recoding{recoded.at("factor"), recoded.at("shift")};
    if (recoding.factor <= 0) throw InputError("its {} is damaged", kBoxRecodingAttribute);
    recode_boxes(model.graph, recoding.inverse());
  } catch (const nlohmann::json::exception& failure) {
    throw InputError("its dnv2_ metadata is damaged ({:.300}); export it again", failure.what());
  }
}

// Throws if a weight is not finite. Each constant was checked, but combining them can overflow.
void refuse_overflows(const graph::Graph& graph) {
  for (const graph::Layer& layer : graph.layers()) {
    for (const graph::Weight& weight : layer.weights) {
      if (!all_finite(weight.values)) {
        throw InputError("is damaged: the {} of layer {} comes to infinity", weight.name(),
                         layer.name);
      }
    }
  }
}

[[noreturn]] void refuse_unreadable(const std::filesystem::path& path, const onnx::Model& parsed) {
  if (lower_extension(path) == ".etlt") {
    throw InputError(
        "an .etlt file is an encrypted export for deployment, which cannot be trained or "
        "evaluated. Use the .hdf5 model that it was exported from, or convert that model's .tlt");
  }
  if (lower_extension(path) == ".tlt") {
    throw InputError(
        "a .tlt model is encrypted, and only TAO can open it. Convert it once, keeping every "
        "channel, with TAO 5: tao model detectnet_v2 prune -m MODEL.tlt -k KEY -o MODEL.hdf5 -pth "
        "-1");
  }
  if (parsed.ir_version() > 0) {
    throw InputError(
        "an ONNX file that is cut short at {} bytes, or damaged; copy or download it again",
        file_size(path));
  }
  throw InputError(
      "not an HDF5 file or an ONNX one; a model is a .hdf5 or .onnx file from TAO or from this "
      "program. If it is an archive, unpack it. If it is a download, it may be a web page, a Git "
      "LFS pointer, or cut short at {} bytes",
      file_size(path));
}

}  // namespace

OnnxContents read_onnx(const std::filesystem::path& path) {
  onnx::Model file;
  if (!parse_bounded(read_file(path), file) || !is_complete(file)) refuse_unreadable(path, file);
  OnnxContents contents = read_layers(file.graph(), graph::WeightAllowance(file_size(path)));
  if (Properties properties = our_properties(file); !properties.empty()) {
    apply_properties(std::move(properties), contents.model);
  }
  refuse_overflows(contents.model.graph);
  return contents;
}

}  // namespace dnv2::model_io
