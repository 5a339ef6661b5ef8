#include "model/pretrained/transfer.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <utility>
#include <variant>

#include "base/log.h"
#include "model/backbones/pyramid.h"
#include "model/graph/fold.h"
#include "model/pretrained/identity.h"
#include "model/pretrained/modify.h"

namespace dnv2::pretrained {
namespace {

using model_io::StoredTensor;
using model_io::StoredWeights;

constexpr std::string_view kShortcut = "conv_shortcut";

bool is_listed(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

// Returns the names that TAO's backbones may give the batch norm after a convolution.
std::array<std::string, 3> norm_names_of(const std::string& conv) {
  std::string in_block = conv;  // "block_1a_bn_2" for "block_1a_conv_2"
  if (const std::size_t kind = conv.find("_conv_"); kind != conv.npos) {
    in_block.replace(kind, 6, "_bn_");
  }
  return {"bn_" + conv, conv + "_bn", in_block};
}

// Loads all of a layer's tensors or, returning false, none. A kernel may come without its bias.
bool load_layer(graph::Layer& layer, std::vector<StoredTensor> stored) {
  const bool only_kernel = stored.size() == 1 && layer.find(graph::WeightRole::kKernel) != nullptr;
  if (stored.size() != layer.weights.size() && !only_kernel) return false;
  for (std::size_t i = 0; i < stored.size(); ++i) {
    if (stored[i].shape != layer.weights[i].shape) return false;
  }
  for (std::size_t i = 0; i < stored.size(); ++i) {
    layer.weights[i].values = std::move(stored[i].values);
  }
  return true;
}

bool is_kernel_and_bias(const std::vector<StoredTensor>& stored, const graph::Layer& conv) {
  return stored.size() == 2 && stored[0].shape == conv.weights[0].shape &&
         stored[1].shape == std::vector{conv.shape.channels};
}

// Folds a stored batch norm into a convolution. Returns false if its tensors do not fit.
bool fold_norm(graph::Layer& conv, const std::vector<StoredTensor>& norm) {
  const int filters = conv.shape.channels;
  if (norm.size() != 4 ||
      std::ranges::count(norm, std::vector{filters}, &StoredTensor::shape) != 4) {
    return false;
  }
  std::vector<double> scale(filters);
  std::vector<double> shift(filters);
  for (int c = 0; c < filters; ++c) {
    scale[c] = norm[0].values[c] / std::sqrt(norm[3].values[c] + graph::BatchNorm{}.epsilon);
    shift[c] = norm[1].values[c] - scale[c] * norm[2].values[c];
  }
  graph::rescale_filters(conv, scale, shift);
  return true;
}

class WeightMover {
 public:
  WeightMover(graph::Graph& graph, const StoredWeights& stored) : graph_(graph), stored_(stored) {}

  Transfer run() && {
    for (graph::LayerId id = 0; id < graph_.size(); ++id) {
      const graph::Layer& layer = graph_[id];
      // A classifier has no pyramid, so one that the file lacks is no more missing than a head.
      if (layer.is_head() || (backbones::is_in_pyramid(layer) && !stored_.contains(layer.name))) {
        continue;
      }
      std::vector<std::string>* outcome = nullptr;
      if (const auto same_name = stored_.find(layer.name); same_name != stored_.end()) {
        const bool fits = load(graph_[id], same_name->second);
        if (!fits || !log::is_brief()) {
          log::info("Layer {} weights {} from pre-trained model.", layer.name,
                    fits ? "set" : "skipped");
        }
        outcome = fits ? &transfer_.loaded : &transfer_.mismatched;
      } else {
        outcome = try_make_identity(id) ? &transfer_.identities : &transfer_.absent;
      }
      if (!layer.weights.empty()) outcome->push_back(layer.name);
    }
    pin_norms_without_statistics(graph_);
    for (const auto& [name, tensors] : stored_) {
      if (!tensors.empty() && !is_listed(transfer_.loaded, name) &&
          !is_listed(transfer_.mismatched, name) && !is_listed(transfer_.folded, name)) {
        transfer_.unused.push_back(name);
      }
    }
    return std::move(transfer_);
  }

 private:
  bool load(graph::Layer& layer, std::vector<StoredTensor> tensors) {
    if (!layer.is<graph::Conv>() || tensors.empty()) {
      return load_layer(layer, std::move(tensors));
    }
    if (is_image(graph_, layer.inputs.front())) {
      tensors[0] = for_image_channels(std::move(tensors[0]), graph_.input_shape().channels);
    }
    // An exported convolution has its batch norm folded into a bias, so add one here if needed.
    if (is_kernel_and_bias(tensors, layer)) graph::add_bias(layer);
    if (!load_layer(layer, std::move(tensors))) return false;
    for (const std::string& name : norm_names_of(layer.name)) {
      const auto norm = stored_.find(name);
      if (norm != stored_.end() && !graph_.find(name) && fold_norm(layer, norm->second)) {
        transfer_.folded.push_back(name);
      }
    }
    return true;
  }

  // Initialises a layer that the file lacks to the identity, and returns whether it could. Applies
  // to a shortcut's projection, and to a batch norm that was folded away or never existed.
  bool try_make_identity(graph::LayerId id) {
    graph::Layer& layer = graph_[id];
    if (layer.name.ends_with(kShortcut)) {
      const std::string block = layer.name.substr(0, layer.name.size() - kShortcut.size());
      if (!is_listed(transfer_.loaded, block + "conv_1") || !can_be_identity(layer)) return false;
      make_identity_conv(layer);
      return true;
    }
    if (!layer.is<graph::BatchNorm>()) return false;
    const graph::LayerId conv = layer.inputs.front();
    const bool follows_identity = is_listed(transfer_.identities, graph_[conv].name);
    if (!follows_identity && !is_listed(transfer_.loaded, graph_[conv].name)) return false;
    make_identity_norm(graph_, id, follows_identity ? graph_[conv].inputs.front() : conv);
    return true;
  }

  graph::Graph& graph_;
  const StoredWeights& stored_;
  Transfer transfer_;
};

}  // namespace

Transfer transfer_weights(graph::Graph& graph, const StoredWeights& stored) {
  return WeightMover(graph, stored).run();
}

// Pruning only removes filters. A wider kernel, or another window, means another architecture.
bool looks_pruned(const graph::Graph& graph, const StoredWeights& stored) {
  bool any_narrower = false;
  for (const graph::Layer& layer : graph.layers()) {
    const auto* conv = std::get_if<graph::Conv>(&layer.kind);
    const auto same_name = stored.find(layer.name);
    if (conv == nullptr || conv->depthwise || layer.is_head() || same_name == stored.end())
      continue;
    if (same_name->second.empty()) return false;
    const std::vector<int>& kernel = same_name->second.front().shape;
    if (kernel.size() != 4 || kernel[0] != conv->window.size || kernel[3] > conv->filters) {
      return false;
    }
    any_narrower |= kernel[3] < conv->filters;
  }
  return any_narrower;
}

}  // namespace dnv2::pretrained
