// TAO's calibration tensorfile: batches of network input, in HDF5. docs/file-formats.md#int8-files
// has the layout. Call these from one thread at a time.
#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "model/graph/graph.h"

namespace dnv2::model_io {

// A sequence of network inputs, produced one at a time since they may not all fit in memory.
struct ImageStream {
  graph::FeatureShape shape;
  int count = 0;
  // Returns the next image as [channel][row][column], in [0, 1]. Call it up to `count` times.
  std::function<std::vector<float>()> next;
};

// Writes a tensorfile atomically. Images that do not fill a whole batch are left out.
void write_tensorfile(const std::filesystem::path& path, const ImageStream& images, int batch_size);

// Opens a tensorfile. This call and the stream's next() throw InputErrors that start with the path.
ImageStream read_tensorfile(const std::filesystem::path& path);

}  // namespace dnv2::model_io
