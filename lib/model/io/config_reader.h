// From the JSON in which Keras describes a model to a graph.
#pragma once

#include <string_view>

#include "model/graph/limits.h"
#include "model/io/model_file.h"

namespace dnv2::model_io {

// The layers, without their weights' values, and the regulariser. Throws InputError, with a message
// that leaves the path to the caller, for whatever a graph cannot reproduce exactly.
Model read_config(std::string_view text, Heads heads, graph::WeightAllowance allowance);

}  // namespace dnv2::model_io
