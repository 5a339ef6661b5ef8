// Weights that make a layer pass its input on, for the layers that a pretrained network did
// without.
#pragma once

#include "model/graph/graph.h"

namespace dnv2::pretrained {

// Whether the layer is a 1x1 convolution that keeps the number of channels.
bool can_be_identity(const graph::Layer& layer);
void make_identity_conv(graph::Layer& layer);

// In training, a norm passes its input on only if the batch has the statistics that it was set up
// for. They are estimated from the norms before `same_values_as`; failing that it lacks statistics.
void make_identity_norm(graph::Graph& graph, graph::LayerId norm, graph::LayerId same_values_as);

// Whether the layer is a norm whose statistics change nothing, as those read from ONNX may be. Its
// gamma and beta would be wrong with a batch's statistics.
bool lacks_statistics(const graph::Layer& layer);

// Makes such norms keep what they have, as freeze_bn does. So they can still be told in a
// checkpoint.
void pin_norms_without_statistics(graph::Graph& graph);

}  // namespace dnv2::pretrained
