#pragma once

#include "detect/metrics/metrics.h"
#include "model/graph/graph.h"

namespace dnv2::test {

inline detect::Metrics example_metrics() {
  return {{{"car", 0.7963294123}, {"pedestrian", 0.5}, {"bus", 0}}, 0.4321098041};
}

// Returns a convolution of 12,544 parameters and a batch norm of 1,024, half of them statistics.
inline graph::Graph example_graph() {
  graph::Graph graph("example");
  const graph::LayerId input = graph.add("input_1", graph::Input{{3, {64, 32}}});
  const graph::LayerId conv = graph.add("conv1", graph::Conv{256, {4, 2, 1}}, {input});
  const graph::LayerId norm = graph.add("bn_conv1", graph::BatchNorm{}, {conv});
  graph.add("add_1", graph::Add{}, {conv, norm});
  return graph;
}

}  // namespace dnv2::test
