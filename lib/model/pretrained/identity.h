// Initialises layers to the identity function, for layers that a pretrained network lacks.
#pragma once

#include "model/graph/graph.h"

namespace dnv2::pretrained {

// Whether the layer is a 1x1 convolution that keeps the number of channels.
bool can_be_identity(const graph::Layer& layer);
void make_identity_conv(graph::Layer& layer);

// Initialises a batch norm to the identity. In training, that holds only for batches that match its
// moving statistics, so these are estimated for the layer `same_values_as` from earlier batch
// norms. If they cannot be estimated, lacks_statistics() is true of the result.
void make_identity_norm(graph::Graph& graph, graph::LayerId norm, graph::LayerId same_values_as);

// Returns whether a layer is a batch norm with placeholder statistics (mean 0, deviation 1), as one
// from ONNX may be. Its gamma and beta would be wrong with a batch's statistics.
bool lacks_statistics(const graph::Layer& layer);

// Freezes the statistics of each batch norm for which lacks_statistics() is true, as freeze_bn
// does. The placeholder values then survive training, so a checkpoint still shows them as such.
void pin_norms_without_statistics(graph::Graph& graph);

}  // namespace dnv2::pretrained
