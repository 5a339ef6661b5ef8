// TAO's calibration tensorfile: batches of network input, in HDF5. docs/file-formats.md#int8-files
// has the layout. Call these from one thread at a time.
#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "model/graph/graph.h"

namespace dnv2::model_io {

// Images as a network takes them, one at a time, since they may not all fit in memory.
struct ImageStream {
  graph::FeatureShape shape;
  int count = 0;
  // [channel][row][column], in [0, 1]. It may be called `count` times.
  std::function<std::vector<float>()> next;
};

// Replaces `path` in one step, with as many whole batches as there are images for.
void write_tensorfile(const std::filesystem::path& path, const ImageStream& images, int batch_size);

// It and the stream throw an InputError that starts with the path.
ImageStream read_tensorfile(const std::filesystem::path& path);

}  // namespace dnv2::model_io
