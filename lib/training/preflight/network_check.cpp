#include "training/preflight/network_check.h"

#include "base/log.h"

namespace dnv2::training {

void check_network(const spec::Experiment& experiment, const graph::Graph& graph) {
  const int stride = graph.stride();
  const Size input = graph.input_shape().size;
  const Size whole{round_up(input.width, stride), round_up(input.height, stride)};
  if (input == whole) return;
  log::warning(
      "{}: the network's stride is {}, so at {}x{} its cells drift from what they see; {}x{} fits",
      experiment.source.locate("augmentation_config.preprocessing").text(), stride, input.width,
      input.height, whole.width, whole.height);
}

}  // namespace dnv2::training
