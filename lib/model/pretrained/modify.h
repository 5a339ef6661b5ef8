// Adapts a pretrained model to a spec's number of image channels and classes.
#pragma once

#include "model/graph/graph.h"
#include "model/io/model_file.h"

namespace dnv2::pretrained {

// Converts a first convolution's kernel from RGB to grey input or back, to suit `channels`. A grey
// image then acts as three equal channels did, and a colour image as its luma did.
// Any other tensor is returned unchanged.
model_io::StoredTensor for_image_channels(model_io::StoredTensor kernel, int channels);

// Returns the graph adapted to images of `channels`, without any head that does not fit `classes`.
// These are the changes that allow_loaded_model_modification permits.
graph::Graph adapt_to_spec(const graph::Graph& graph, int channels, int classes);

}  // namespace dnv2::pretrained
