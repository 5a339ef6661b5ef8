#include "commands/export/calibration.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "commands/export/histogram.h"
#include "image/planes.h"
#include "model/io/finite.h"

namespace dnv2::exporter {
namespace {

std::vector<graph::LayerId> hidden_layers(const graph::Graph& graph) {
  std::vector<graph::LayerId> layers;
  for (graph::LayerId id = 1; id < graph.size(); ++id) {
    if (!is_image(graph, id) && !graph[id].is_head()) layers.push_back(id);
  }
  return layers;
}

// The histograms of a network's hidden layers, over the images that it has been shown.
class LayerHistograms {
 public:
  LayerHistograms(const graph::Graph& graph, device::Backend& backend)
      : graph_(graph),
        layers_(hidden_layers(graph)),
        runner_(backend, graph, layers_),
        histograms_(layers_.size()) {}

  void add(const Pixels& image) {
    runner_.predict(image);
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      const std::vector<float> values = runner_.read_watched(i);
      if (!model_io::all_finite(values)) {
        throw InputError("layer {} gives NaN or infinity; use a model from an earlier epoch",
                         graph_[layers_[i]].name);
      }
      histograms_[i].add(values);
    }
  }

  graph::Ranges ranges(float (MagnitudeHistogram::*method)() const) const {
    // The input image's INT8 range is fixed at 1, so that no brighter image is clipped later.
    graph::Ranges result;
    for (graph::LayerId id = 0; id < graph_.size(); ++id) {
      if (is_image(graph_, id)) result[graph_[id].name] = 1;
    }
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      result[graph_[layers_[i]].name] = (histograms_[i].*method)();
    }
    return at_least_usable(std::move(result));
  }

 private:
  const graph::Graph& graph_;
  std::vector<graph::LayerId> layers_;
  Runner runner_;
  std::vector<MagnitudeHistogram> histograms_;
};

}  // namespace

graph::Ranges at_least_usable(graph::Ranges ranges) {
  constexpr float kLeastRange = 1e-3F;
  for (auto& [layer, range] : ranges) range = std::max(range, kLeastRange);
  return ranges;
}

std::vector<RangeSet> calibrate(const graph::Graph& graph, const CalibrationImages& images,
                                device::Backend& backend) {
  log::info("Calibrating {} tensors on {} images", hidden_layers(graph).size(),
            std::ssize(images.first) + images.rest.count);
  LayerHistograms histograms(graph, backend);
  for (const Pixels& image : images.first) histograms.add(image);
  for (int i = 0; i < images.rest.count; ++i) {
    histograms.add(image::to_pixel_bytes(images.rest.next(), graph.input_shape().channels));
  }
  return {{"largest magnitude", histograms.ranges(&MagnitudeHistogram::largest)},
          {"least squared error", histograms.ranges(&MagnitudeHistogram::least_error_range)},
          {"entropy", histograms.ranges(&MagnitudeHistogram::entropy_range)}};
}

graph::Ranges largest_magnitudes(const graph::Graph& graph, std::span<const Pixels> images,
                                 device::Backend& backend) {
  LayerHistograms histograms(graph, backend);
  for (const Pixels& image : images) histograms.add(image);
  return histograms.ranges(&MagnitudeHistogram::largest);
}

}  // namespace dnv2::exporter
