// Converts the JSON in which Keras describes a model to a graph.
#pragma once

#include <string_view>

#include "model/graph/limits.h"
#include "model/io/model_file.h"

namespace dnv2::model_io {

// Returns the layers, without their weights' values, and the regulariser. Throws InputError for
// anything that a graph cannot reproduce exactly; the caller adds the file's path to the message.
Model read_config(std::string_view text, Heads heads, graph::WeightAllowance allowance);

}  // namespace dnv2::model_io
