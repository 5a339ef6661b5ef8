// Adapts a pretrained model to a spec's number of image channels and classes.
#pragma once

#include <span>
#include <string>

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

// Gives the new heads of `graph` what the heads of `old` have learnt. A class keeps the filters of
// the old class with its name. A new class keeps its untrained coverage, and takes the mean of the
// old boxes, since a box depends little on the class. Returns false, and changes nothing, if the
// heads are not new or `old` does not name its classes.
bool keep_heads_by_name(const graph::Graph& old, std::span<const std::string> old_classes,
                        graph::Graph& graph, std::span<const std::string> classes);

}  // namespace dnv2::pretrained
