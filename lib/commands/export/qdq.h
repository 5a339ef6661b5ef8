// Explicit quantisation: where a network's Q/DQ nodes go, and with which scales.
#pragma once

#include "model/graph/quantize.h"
#include "model/io/onnx_writer.h"

namespace dnv2::exporter {

struct QdqModel {
  graph::Graph graph;  // folded, with its kernels rounded, so it computes what the file will
  model_io::KernelSteps kernel_steps;
};

// `ranges` go by the names in the folded graph. The heads stay in floating point.
QdqModel to_qdq(const graph::Graph& trained, const graph::Ranges& ranges);

}  // namespace dnv2::exporter
