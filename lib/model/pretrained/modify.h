// allow_loaded_model_modification: what load_graph may change to make a model fit the spec.
#pragma once

#include "model/graph/graph.h"
#include "model/io/model_file.h"

namespace dnv2::pretrained {

// A first kernel for images of 1 or 3 channels, from one for the other number. A grey image then
// has the effect that it had as three equal channels, and a colour image that of its luma.
// Any other tensor is returned as it is.
model_io::StoredTensor for_image_channels(model_io::StoredTensor kernel, int channels);

// The graph for images of `channels`, without any head that is not for that many `classes`.
graph::Graph without_misfits(const graph::Graph& graph, int channels, int classes);

}  // namespace dnv2::pretrained
