#include "commands/init/training_plan.h"

#include <algorithm>
#include <array>

#include "model/backbones/detector_graph.h"
#include "model/graph/compute.h"

namespace dnv2::init {
namespace {

constexpr int kMostEpochs = 300;
constexpr int kFewestEpochs = 10;
constexpr int kMostBatchPixels = 8'000'000;
// With this many frames, a large network from scratch should beat the small pretrained one.
constexpr int kFramesToForgoImageNet = 10'000;
constexpr const char* kImageNetWeights = "hf://timm/mobilenetv4_conv_small.e2400_r224_in1k";

// The settings for a dataset of at least so many frames.
struct Tier {
  int least_frames;
  int batch_size;
  int epochs;
  int resnet_layers;    // the network of TAO's recipe
  const char* pyramid;  // that of the modern recipe, from scratch
};

constexpr std::array<Tier, 3> kTiers = {{{10'000, 16, 30, 18, "pyramid_large"},
                                         {1'000, 8, 60, 18, "pyramid_medium"},
                                         {0, 4, 30, 10, "pyramid_small"}}};

// The backward pass takes twice the arithmetic of the forward pass.
double flops_of_an_epoch(const graph::Graph& graph, int frames) {
  return 3 * 2.0 * frames * multiply_adds(graph);
}

void plan_fine_tuning(const Start& start, TrainingPlan& plan) {
  const spec::Model earlier = start.trained ? start.trained->model : spec::Model{};
  plan.design = earlier;
  plan.box_coding = earlier.box_coding;
  plan.pretrained = start.file;
  plan.fine_tunes = true;
}

}  // namespace

TrainingPlan plan_training(const Wishes& wishes, int frames, Size input, int classes, int crops) {
  const auto* tier =
      std::ranges::find_if(kTiers, [&](const Tier& row) { return frames >= row.least_frames; });
  const bool is_modern = wishes.recipe == spec::Recipe::kModern;
  TrainingPlan plan;
  plan.batch_size =
      std::min({tier->batch_size, std::max(kMostBatchPixels / input.area(), 4), frames});
  // The modern recipe's mosaics keep a longer run from overfitting.
  const int least_steps = is_modern ? 5000 : 2000;
  const int for_enough_steps = divide_up(least_steps, divide_up(frames, plan.batch_size));
  // An epoch sees only a mosaic's four crops of each frame.
  const int least_epochs = tier->epochs * divide_up(crops, 4);
  plan.epochs = std::max(std::min(round_up(for_enough_steps, 10), kMostEpochs), least_epochs);
  // Boxes in units of a cell, from its centre, are learnt more precisely. export converts them.
  if (is_modern) plan.box_coding = {.scale = 8, .offset = 4};
  const auto epoch_flops = [&] {
    return flops_of_an_epoch(wishes.start
                                 ? with_input_size(wishes.start->model.graph, input)
                                 : backbones::build_detector(plan.design, {3, input}, classes, 0),
                             frames);
  };

  if (wishes.start) {
    plan_fine_tuning(*wishes.start, plan);
  } else if (!is_modern) {
    plan.design.num_layers = tier->resnet_layers;
  } else if (!wishes.from_scratch && frames < kFramesToForgoImageNet) {
    plan.design.arch = "mobilenet_v4";
    plan.pretrained = kImageNetWeights;
  } else {
    // Over the budget, a smaller network is tried before a shorter run.
    for (; tier != kTiers.end(); ++tier) {
      plan.design.arch = tier->pyramid;
      if (plan.epochs * epoch_flops() <= kComputeBudget) break;
    }
  }
  if (is_modern) {
    plan.epochs = static_cast<int>(
        std::clamp<double>(kComputeBudget / epoch_flops(), kFewestEpochs, plan.epochs));
  }
  plan.flops = plan.epochs * epoch_flops();
  return plan;
}

}  // namespace dnv2::init
