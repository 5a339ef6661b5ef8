// What pretrained_model_file may name: an HDF5, ONNX or safetensors file, here or on the hub.
// The content decides the format. Each InputError starts with the file's path.
#pragma once

#include <filesystem>

#include "model/io/model_file.h"

namespace dnv2::pretrained {

// Under TAO's layer names, in Keras's layouts.
model_io::StoredWeights read_source_weights(const std::filesystem::path& source);

// For load_graph.
model_io::Model read_source_model(const std::filesystem::path& source, model_io::Heads heads);

}  // namespace dnv2::pretrained
