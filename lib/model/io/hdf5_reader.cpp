#include "model/io/hdf5_reader.h"

#include <H5Cpp.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <map>
#include <numeric>

#include "base/error.h"
#include "base/files.h"
#include "model/io/finite.h"
#include "model/io/format.h"
#include "model/io/hdf5_access.h"
#include "model/io/heap_check.h"

namespace dnv2::model_io {
namespace {

namespace fs = std::filesystem;

H5::H5File open_for_reading(const fs::path& path) {
  if (has_endless_heap(path)) {
    throw InputError("part of the file has been replaced by zeros; copy or download it again");
  }
  try {
    return open_unlocked(path, H5F_ACC_RDONLY);
  } catch (const H5::Exception&) {
    throw InputError("cut short at {} bytes, or its header is damaged; copy or download it again",
                     fs::file_size(path));
  }
}

// Reads an attribute's strings. Older h5py stores them at a fixed length, newer at a variable one.
std::vector<std::string> read_strings(const H5::Attribute& attribute) {
  const H5::DataSpace space = attribute.getSpace();
  const std::size_t count = space.getSimpleExtentNpoints();
  const H5::StrType type = attribute.getStrType();
  std::vector<std::string> strings;
  if (type.isVariableStr()) {
    std::vector<char*> texts(count);
    attribute.read(type, static_cast<void*>(texts.data()));
    for (const char* text : texts) strings.emplace_back(text == nullptr ? "" : text);
    H5::DataSet::vlenReclaim(static_cast<void*>(texts.data()), type, space);
  } else {
    const std::size_t width = type.getSize();
    std::vector<char> padded(count * width);
    attribute.read(type, padded.data());
    for (std::size_t start = 0; start < padded.size(); start += width) {
      strings.emplace_back(&padded[start], strnlen(&padded[start], width));
    }
  }
  return strings;
}

// Reads a file's string attributes, up to kMaxTextBytes in total.
class TextReader {
 public:
  std::optional<std::string> text(const H5::Group& group, const std::string& name) {
    if (!group.attrExists(name)) return std::nullopt;
    std::vector<std::string> texts = strings(group, name);
    if (texts.size() != 1) throw InputError("attribute {} is not a single text", name);
    return std::move(texts.front());
  }

  // Reads a list of strings. Keras splits a long one into the attributes NAME0, NAME1 and so on.
  std::vector<std::string> list(const H5::Group& group, const std::string& name) {
    if (group.attrExists(name)) return strings(group, name);
    std::vector<std::string> names;
    for (int part = 0; group.attrExists(name + std::to_string(part)); ++part) {
      std::ranges::move(strings(group, name + std::to_string(part)), std::back_inserter(names));
    }
    return names;
  }

 private:
  std::vector<std::string> strings(const H5::Group& group, const std::string& name) {
    const H5::Attribute attribute = group.openAttribute(name);
    const auto count = static_cast<double>(attribute.getSpace().getSimpleExtentNpoints());
    if (count <= 0) return {};
    if (attribute.getTypeClass() != H5T_STRING) throw InputError("attribute {} is not text", name);
    bytes_ += count * sizeof(std::string) + declared_text_bytes(attribute);
    if (bytes_ > kMaxTextBytes) {
      throw InputError("attribute {} takes the file's texts past the limit of {} MiB", name,
                       kMaxTextBytes / kMebibyte);
    }
    return read_strings(attribute);
  }

  double bytes_ = 0;
};

void check_format_version(const H5::Group& root) {
  if (!root.attrExists(kVersionAttribute)) return;
  const H5::Attribute attribute = root.openAttribute(kVersionAttribute);
  if (attribute.getSpace().getSimpleExtentNpoints() != 1) {
    throw InputError("attribute {} is not a single number", kVersionAttribute);
  }
  int version = 0;
  attribute.read(H5::PredType::NATIVE_INT, &version);
  refuse_newer_format(version);
}

double product_of(const std::vector<hsize_t>& extents) {
  return std::accumulate(extents.begin(), extents.end(), 1.0, std::multiplies<double>());
}

void check_tensor(const H5::DataSet& dataset, graph::WeightAllowance& allowance) {
  // Count each tensor as at least this many weights: its HDF5 header alone takes more bytes.
  constexpr double kLeastCost = 128;
  const std::vector<hsize_t> extents = extents_of(dataset);
  allowance.spend(std::max(product_of(extents), kLeastCost),
                  fmt::format("{}, of shape {},", dataset.getObjName(), extents));
  check_storage(dataset);
}

StoredTensor read_tensor(const H5::DataSet& dataset) {
  const std::vector<hsize_t> extents = extents_of(dataset);
  StoredTensor tensor{.shape = {extents.begin(), extents.end()},
                      .values = std::vector<float>(static_cast<std::size_t>(product_of(extents)))};
  dataset.read(tensor.values.data(), H5::PredType::NATIVE_FLOAT);
  if (!all_finite(tensor.values)) {
    throw InputError(
        "{} holds NaN or infinity, as after a run that diverged; use a model from an earlier epoch",
        dataset.getObjName());
  }
  return tensor;
}

StoredWeights read_layer_groups(const H5::Group& group, TextReader& texts,
                                graph::WeightAllowance allowance) {
  const std::vector<std::string> layers = texts.list(group, "layer_names");
  if (layers.empty()) throw InputError("an HDF5 file, but not a Keras model: it lists no layers");
  if (layers.size() > kMaxLayers) {
    throw InputError("lists {} layers, past the limit of {}", layers.size(), kMaxLayers);
  }
  // Check every tensor against the limits before reading any.
  std::map<std::string, std::vector<std::string>> tensor_names;
  for (const std::string& layer : layers) {
    if (tensor_names.contains(layer)) throw InputError("two layers are named {}", layer);
    const H5::Group layer_group = group.openGroup(layer);
    tensor_names[layer] = texts.list(layer_group, "weight_names");
    for (const std::string& name : tensor_names[layer]) {
      check_tensor(layer_group.openDataSet(name), allowance);
    }
  }
  StoredWeights weights;
  for (const std::string& layer : layers) {
    const H5::Group layer_group = group.openGroup(layer);
    std::vector<StoredTensor>& tensors = weights[layer];
    for (const std::string& name : tensor_names[layer]) {
      tensors.push_back(read_tensor(layer_group.openDataSet(name)));
    }
  }
  return weights;
}

}  // namespace

FileContents read_hdf5(const fs::path& path) {
  try {
    const H5::H5File file = open_for_reading(path);
    const H5::Group root = file.openGroup("/");
    check_format_version(root);
    TextReader texts;
    return {.model_config = texts.text(root, "model_config"),
            .weights = read_layer_groups(
                root.nameExists("model_weights") ? root.openGroup("model_weights") : root, texts,
                graph::WeightAllowance(fs::file_size(path))),
            .class_names = texts.list(root, kClassNamesAttribute),
            .spec_text = texts.text(root, kSpecAttribute).value_or(""),
            .frames = texts.text(root, kFramesAttribute).value_or(""),
            .thresholds = texts.text(root, kThresholdsAttribute).value_or("")};
  } catch (const H5::Exception& failure) {
    throw InputError("part of the file is missing or damaged ({}); copy or download it again",
                     failure.getDetailMsg());
  }
}

}  // namespace dnv2::model_io
