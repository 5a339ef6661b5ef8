// Explicit quantisation: chooses the positions and scales of a network's Q/DQ nodes.
#pragma once

#include "model/graph/quantize.h"
#include "model/io/onnx_writer.h"

namespace dnv2::exporter {

struct QdqModel {
  graph::Graph graph;  // the ONNX file's network: batch norms folded, kernels rounded to INT8
  model_io::KernelScales kernel_steps;
};

// `ranges` is keyed by the layer names of the folded graph. The heads stay in floating point, and
// so does a convolution whose input has no range.
QdqModel to_qdq(const graph::Graph& trained, const graph::Ranges& ranges);

}  // namespace dnv2::exporter
