// Small networks and made-up batches, for tests of whole training steps.
#pragma once

#include <cstdint>
#include <vector>

#include "base/random.h"
#include "compute/runtime/learner.h"
#include "model/backbones/detector_graph.h"
#include "support/quality_loss.h"

namespace dnv2::test {

inline constexpr graph::FeatureShape kSmallInput{3, {48, 32}};
inline constexpr int kSmallClasses = 3;
inline constexpr int kSmallBatch = 3;

// Randomises the weights, since initial values such as a bias of 0 or a gamma of 1 could hide a
// bug.
inline graph::Graph with_random_weights(graph::Graph graph) {
  Random random(11);
  for (graph::LayerId id = 0; id < graph.size(); ++id) {
    for (graph::Weight& weight : graph[id].weights) {
      const bool is_kernel = weight.role == graph::WeightRole::kKernel;
      const double spread =
          is_kernel ? std::sqrt(3.0 * graph[id].shape.channels / weight.values.size()) : 0.2;
      for (float& value : weight.values) {
        value = static_cast<float>((is_kernel ? 0 : value) + random.uniform(-spread, spread));
      }
    }
  }
  return graph;
}

inline graph::Graph small_resnet(const backbones::Design& model) {
  return with_random_weights(backbones::build_detector(model, kSmallInput, kSmallClasses, 1));
}

// Returns a network with each arrangement of ResNet's layers that the runtime treats differently.
// Its channel counts are not multiples of 8, so they need padding.
inline graph::Graph mixed_network() {
  using namespace graph;
  Graph net("mixed");
  const auto conv = [&](const std::string& name, LayerId input, int filters, Window window) {
    return net.add(name, Conv{filters, window}, {input});
  };
  const auto relu = [&](const std::string& name, LayerId input) {
    return net.add(name, Activate{}, {input});
  };

  LayerId x = conv("frozen_conv", net.add("input_1", Input{kSmallInput}), 13, {7, 2, 3});
  net[x].trainable = false;
  x = relu("stem", net.add("stem_bn", BatchNorm{}, {x}));
  x = net.add("max_pool", Pool{PoolKind::kMax, {3, 2, 1}}, {x});

  // An identity shortcut takes the pool's output past a convolution with a frozen batch norm.
  LayerId main = net.add("frozen_bn", BatchNorm{.frozen = true}, {conv("a", x, 13, {3, 1, 1})});
  x = relu("block_a", net.add("add_a", Add{}, {x, main}));

  // Three branches read `x`: one without a batch norm, one without a bias, and a projection
  // shortcut.
  main = conv("b2", relu("b1_relu", conv("b1", x, 20, {3, 1, 1})), 18, {1, 1, 0});
  const LayerId bare = net.add("bare", Conv{18, {3, 1, 1}, false}, {x});
  main = net.add("average_pool", Pool{PoolKind::kAverage, {3, 2, 1}},
                 {net.add("add_b", Add{}, {main, bare})});
  const LayerId shortcut =
      net.add("shortcut_bn", BatchNorm{}, {conv("shortcut", x, 18, {1, 2, 0})});
  x = relu("block_c", net.add("add_c", Add{}, {main, shortcut}));

  conv(std::string(kBoxHead), x, 4 * kSmallClasses, {});
  net.add(std::string(kCoverageHead), Conv{kSmallClasses, {}, true, Activation::kSigmoid}, {x});
  return with_random_weights(std::move(net));
}

// Returns a network like mixed_network(), but with the kinds of layer that ResNet lacks.
inline graph::Graph branching_network() {
  using namespace graph;
  Graph net("branching");
  const auto pad = [&](const std::string& name, LayerId input, Pad zeros) {
    return net.add(name, zeros, {input});
  };
  const auto depthwise = [&](const std::string& name, LayerId input, Window window) {
    return net.add(name, Conv{.window = window, .depthwise = true}, {input});
  };

  LayerId x = pad("uneven_pad", net.add("input_1", Input{kSmallInput}), {0, 1, 1, 1});
  x = net.add("stem_bn", BatchNorm{}, {net.add("stem", Conv{11, {3, 2}, false}, {x})});
  x = net.add("leaky", Activate{Activation::kLeakyRelu}, {x});

  // Some of this zero padding is fused into a convolution, and some needs a separate operation.
  const LayerId even = pad("even_pad", x, Pad::all_round(1));
  const LayerId first = net.add("first", Conv{5, {3, 2}}, {even});
  const LayerId second = net.add("second", Pool{PoolKind::kAverage, {3, 2}}, {even});
  const LayerId third = depthwise("third", pad("third_pad", x, {1, 2, 2, 1}), {5, 2});
  x = net.add("joined", Concat{}, {first, second, third, first});

  LayerId gate = net.add("reshape", Reshape{}, {net.add("mean", GlobalPool{}, {x})});
  gate = net.add("reduce", Conv{.filters = 3, .activation = Activation::kSwish}, {gate});
  gate = net.add("expand", Conv{.filters = 32, .activation = Activation::kSigmoid}, {gate});
  x = net.add("narrow", Conv{.filters = 13}, {net.add("gated", Gate{}, {x, gate})});

  LayerId branch = net.add("branch_bn", BatchNorm{}, {depthwise("branch", x, {3, 1, 1})});
  branch = net.add("drop", Drop{0.4F}, {branch});
  x = net.add("swish", Activate{Activation::kSwish}, {net.add("sum", Add{}, {branch, x})});

  net.add(std::string(kBoxHead), Conv{4 * kSmallClasses}, {x});
  net.add(std::string(kCoverageHead), Conv{kSmallClasses, {}, true, Activation::kSigmoid}, {x});
  return with_random_weights(std::move(net));
}

// Returns a small feature pyramid. Its map of stride 16 has odd sides, so an upsampled one is
// cropped. Its kernels give Muon wide, tall and padded matrices, and two of one shape.
inline graph::Graph pyramid_network() {
  using namespace graph;
  Graph net("pyramid");
  const auto unit = [&](const std::string& name, LayerId input, int filters, Window window) {
    const LayerId conv = net.add(name, Conv{filters, window, false}, {input});
    return net.add(name + "_relu", Activate{}, {net.add(name + "_bn", BatchNorm{}, {conv})});
  };
  const auto fused = [&](const std::string& name, LayerId level, LayerId coarser) {
    const LayerId doubled = net.add(name + "_upsample", Upsample{}, {coarser});
    return net.add(name, Add{}, {level, net.add(name + "_crop", Crop{}, {doubled})});
  };

  LayerId x = unit("stem", net.add("input_1", Input{{3, {80, 48}}}), 6, {5, 4, 2});
  const LayerId fine = unit("fine", x, 13, {3, 2, 1});
  const LayerId middle = unit("middle", fine, 13, {3, 2, 1});
  x = unit("expand", unit("coarse", middle, 13, {3, 2, 1}), 24, {});
  x = net.add("depthwise", Conv{.window = {3, 1, 1}, .has_bias = false, .depthwise = true}, {x});
  x = unit("mix", fused("bottom", fine, fused("top", middle, unit("context", x, 13, {}))), 16,
           {3, 1, 1});

  const LayerId boxes = net.add(std::string(kBoxHead), Conv{4 * kSmallClasses}, {x});
  net.add(std::string(kCoverageHead), Conv{kSmallClasses, {}, true, Activation::kSigmoid}, {x});
  net = with_random_weights(std::move(net));
  // Start with boxes that overlap the objects.
  for (float& weight : net[boxes].weights[0].values) weight /= 10;
  for (float& bias : net[boxes].weights[1].values) bias = 0.3F + bias / 10;
  return net;
}

// Returns settings with everything that version 2 of the MODERN recipe has.
inline runtime::StepSettings version_2_settings(const graph::Graph& graph) {
  return {.loss = kAlignedLoss,
          .optimizer = {.update = {.weight_decay = 2,
                                   .largest_norm = 6,
                                   .muon_momentum = 0.95F,
                                   .averaging = 0.4F},
                        .rate_of =
                            [](const graph::Layer& layer) {
                              return layer.name.starts_with("fine") ? 0.25F : 1;
                            }},
          .geometry = {graph.input_shape().size, 35, 0.5F}};
}

struct MadeUpBatch {
  static constexpr int kObjectRoom = 5;

  std::vector<std::uint8_t> pixels;
  std::vector<device::ImageWarp> warps;
  std::vector<device::CellTarget> targets;
  std::vector<LabelledBox> objects;  // the first image has none

  MadeUpBatch(const graph::Graph& graph, int seed) {
    Random random(seed);
    const auto [channels, size, stride] = graph.input_shape();
    for (int image = 0; image < kSmallBatch; ++image) {
      warps.push_back({pixels.size(), size, size, size});
      warps.back().noise = seed * kSmallBatch + image;
      for (int i = 0; i < channels * size.area(); ++i) pixels.push_back(random.integer(0, 255));
    }
    targets.resize(kSmallBatch * graph.class_count() * graph.grid().area());
    for (device::CellTarget& target : targets) {
      if (random.chance(0.5)) continue;
      target.coverage = random.integer(1, 16) / 16.0F;
      target.box_weight = target.coverage / 4;
      for (float& edge : target.box) edge = static_cast<float>(random.uniform(-0.5, 2));
    }
    objects.resize(kObjectRoom, device::kNoObject);
    const auto draw = [&](double low, double high) {
      return static_cast<float>(random.uniform(low, high));
    };
    for (int index = kObjectRoom; index < kSmallBatch * kObjectRoom; ++index) {
      const float x = draw(0, size.width - 8);
      const float y = draw(0, size.height - 8);
      objects.push_back({index % graph.class_count(),
                         Box{x, y, x + draw(4, 40), y + draw(4, 40)}.clipped_to(size)});
    }
  }

  runtime::Images images() const { return {pixels, warps}; }
  device::Labels labels(bool is_assigned) const {
    return is_assigned ? device::Labels{.objects = objects} : device::Labels{targets};
  }
};

// A network and its learner, stepped on made-up batches.
struct SmallRun {
  static constexpr float kLearningRate = 5e-4F;
  static constexpr std::array<device::ClassWeights, kSmallClasses> kClassWeights = {
      {{0.05F, 0.1F, 0.3F}, {0.3F, 0.05F, 0.2F}, {0.6F, 0.15F, 0.2F}}};

  float learning_rate = kLearningRate;
  bool assigns;
  runtime::Network network;
  runtime::Learner learner;

  SmallRun(device::Backend& backend, const graph::Graph& graph, device::DataType precision,
           const runtime::StepSettings& settings = {})
      : assigns(settings.loss.kind == LossKind::kAligned),
        network(backend, graph, precision),
        learner(network,
                {kSmallBatch / settings.passes,
                 MadeUpBatch(graph, 0).pixels.size(),
                 false,
                 {assigns ? MadeUpBatch::kObjectRoom : 0}},
                settings) {
    learner.objective().set_class_weights(kClassWeights);
  }

  runtime::StepReport step(const MadeUpBatch& batch) {
    learner.start_step(batch.images(), batch.labels(assigns), learning_rate);
    return learner.finish_step();
  }
  runtime::StepReport step(int seed) { return step(MadeUpBatch(network.graph(), seed)); }
};

}  // namespace dnv2::test
