// Implements encode_model() of model_file.h, which writes Keras's HDF5 layout.
#include <H5Cpp.h>

#include <algorithm>
#include <span>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "model/io/config_writer.h"
#include "model/io/format.h"

namespace dnv2::model_io {
namespace {

H5::H5File create_in_memory() {
  const H5::FileAccPropList access;
  access.setCore(/*increment=*/16 * kMebibyte, /*backing_store=*/false);
  // Write the oldest HDF5 structures, as TAO's h5py (with HDF5 1.10) does.
  access.setLibverBounds(H5F_LIBVER_EARLIEST, H5F_LIBVER_V18);
  // HDF5 first tries to open the name, so it must be one that no file can have.
  return {"/dev/null/model", H5F_ACC_TRUNC, H5::FileCreatPropList::DEFAULT, access};
}

// Writes a variable-length string attribute, which escapes the 64 KiB limit on a group's header.
void write_text(const H5::Group& group, const char* name, const std::string& text,
                H5T_cset_t encoding = H5T_CSET_ASCII) {
  const H5::StrType type(H5::PredType::C_S1, H5T_VARIABLE);
  type.setCset(encoding);
  group.createAttribute(name, type, H5::DataSpace()).write(type, text);
}

void write_padded_names(const H5::Group& group, const std::string& name,
                        std::span<const std::string> names, std::size_t width) {
  std::string padded;
  for (const std::string& entry : names) padded.append(entry).append(width - entry.size(), '\0');
  const H5::StrType type(H5::PredType::C_S1, width);
  type.setStrpad(H5T_STR_NULLPAD);
  const hsize_t count = names.size();
  group.createAttribute(name, type, H5::DataSpace(1, &count)).write(type, padded.data());
}

// Writes a list of names. As in Keras, one too long for an attribute becomes NAME0, NAME1, ...
void write_name_list(const H5::Group& group, const std::string& name,
                     std::span<const std::string> names) {
  if (names.empty()) {  // NumPy makes an empty list an array of doubles
    const hsize_t none = 0;
    group.createAttribute(name, H5::PredType::IEEE_F64LE, H5::DataSpace(1, &none));
    return;
  }
  constexpr std::size_t kMaxAttributeBytes = 64'512;
  std::size_t width = 1;
  for (const std::string& entry : names) width = std::max(width, entry.size());
  const std::size_t per_part = std::max<std::size_t>(kMaxAttributeBytes / width, 1);
  const std::size_t parts = divide_up(names.size(), per_part);
  for (std::size_t part = 0; part < parts; ++part) {
    const std::size_t count = divide_up(names.size(), parts - part);
    write_padded_names(group, parts == 1 ? name : name + std::to_string(part), names.first(count),
                       width);
    names = names.subspan(count);
  }
}

void write_keras_version(const H5::Group& group) {
  write_text(group, "backend", "tensorflow");
  write_text(group, "keras_version", "2.2.4");
}

void write_layer_group(const H5::Group& parent, const graph::Layer& layer) {
  const H5::LinkCreatPropList with_parents;
  with_parents.setCreateIntermediateGroup(true);
  const H5::DSetCreatPropList without_times;
  H5Pset_obj_track_times(without_times.getId(), false);

  const H5::Group group = parent.createGroup(layer.name, with_parents);
  std::vector<std::string> names;
  for (const graph::Weight& weight : layer.weights) {
    const bool is_depthwise =
        weight.role == graph::WeightRole::kKernel && std::get<graph::Conv>(layer.kind).depthwise;
    names.push_back(
        fmt::format("{}/{}{}:0", layer.name, is_depthwise ? "depthwise_" : "", weight.name()));
    const std::vector<hsize_t> extents(weight.shape.begin(), weight.shape.end());
    const H5::DataSpace space(static_cast<int>(extents.size()), extents.data());
    group
        .createDataSet(names.back(), H5::PredType::IEEE_F32LE, space, without_times,
                       H5::DSetAccPropList::DEFAULT, with_parents)
        .write(weight.values.data(), H5::PredType::NATIVE_FLOAT);
  }
  write_name_list(group, "weight_names", names);
}

void write_network(const H5::Group& root, const graph::Graph& graph, Regularizer regularizer) {
  write_keras_version(root);
  write_text(root, "model_config", write_config(graph, regularizer));

  const H5::Group weights = root.createGroup("model_weights");
  std::vector<std::string> names;
  for (const graph::LayerId id : keras_order(graph)) {
    names.push_back(graph[id].name);
    write_layer_group(weights, graph[id]);
  }
  write_name_list(weights, "layer_names", names);
  write_keras_version(weights);
}

void write_extras(const H5::Group& root, const Metadata& metadata) {
  root.createAttribute(kVersionAttribute, H5::PredType::STD_I32LE, H5::DataSpace())
      .write(H5::PredType::NATIVE_INT, &kFormatVersion);
  write_name_list(root, kClassNamesAttribute, metadata.class_names);
  write_text(root, kSpecAttribute, metadata.spec_text, H5T_CSET_UTF8);
  if (metadata.frames) write_text(root, kFramesAttribute, format_frames(*metadata.frames));
  if (!metadata.thresholds.empty()) {
    write_text(root, kThresholdsAttribute, format_thresholds(metadata.thresholds));
  }
}

std::string bytes_of(const H5::H5File& file) {
  file.flush(H5F_SCOPE_LOCAL);
  std::string bytes(std::max<ssize_t>(H5Fget_file_image(file.getId(), nullptr, 0), 0), '\0');
  if (H5Fget_file_image(file.getId(), bytes.data(), bytes.size()) <= 0) {
    throw H5::FileIException("bytes_of", "H5Fget_file_image failed");
  }
  return bytes;
}

}  // namespace

std::string encode_model(const graph::Graph& graph, const Metadata& metadata) {
  H5::Exception::dontPrint();
  try {
    const H5::H5File file = create_in_memory();
    const H5::Group root = file.openGroup("/");
    write_network(root, graph, metadata.regularizer);
    write_extras(root, metadata);
    return bytes_of(file);
  } catch (const H5::Exception& failure) {
    throw Error("cannot store the model {} as HDF5: {}", graph.name(), failure.getDetailMsg());
  }
}

}  // namespace dnv2::model_io
