// What Keras calls layers and activations. Model files, checkpoints and the log use these names.
#pragma once

#include <optional>
#include <string_view>

#include "model/graph/graph.h"

namespace dnv2::graph {

// Returns the name of a layer's Keras class, such as "QuantizedConv2D".
std::string_view keras_class(const LayerKind& kind);

std::string_view activation_name(Activation activation);
std::optional<Activation> activation_named(std::string_view name);

}  // namespace dnv2::graph
