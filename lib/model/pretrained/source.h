// Reads a spec's pretrained_model_file: HDF5, ONNX or safetensors, local or on the Hugging Face
// hub. The content decides the format. Each InputError starts with the file's path.
#pragma once

#include <filesystem>

#include "model/io/model_file.h"

namespace dnv2::pretrained {

// Reads only the weights, under TAO's layer names and in Keras's layouts.
model_io::StoredWeights read_source_weights(const std::filesystem::path& source);

// Reads the network together with its weights, for a spec that sets load_graph.
model_io::Model read_source_model(const std::filesystem::path& source, model_io::Heads heads);

}  // namespace dnv2::pretrained
