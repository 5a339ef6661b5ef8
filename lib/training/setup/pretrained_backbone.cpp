#include "training/setup/pretrained_backbone.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/log.h"
#include "model/backbones/pyramid.h"
#include "model/pretrained/identity.h"
#include "model/pretrained/transfer.h"

namespace dnv2::training {
namespace {

std::string first_few(const std::vector<std::string>& names) {
  const auto shown = std::min<std::ptrdiff_t>(std::ssize(names), 4);
  return fmt::format("{}{}", fmt::join(names.begin(), names.begin() + shown, ", "),
                     shown < std::ssize(names) ? ", ..." : "");
}

void log_transfer(const pretrained::Transfer& transfer, const std::string& file) {
  const auto& [loaded, identities, mismatched, absent, folded, unused] = transfer;
  log::info("Loaded {} of the backbone's {} layers with weights from {}.", loaded.size(),
            loaded.size() + identities.size() + mismatched.size() + absent.size(), file);
  for (const auto& [layers, outcome] :
       {std::pair{&identities, "Not in the file, and set to pass their input on"},
        std::pair{&folded, "Folded into their convolutions, as the network has no batch norm"},
        std::pair{&unused, "Skipped, as the backbone has no place for them"}}) {
    if (!layers->empty()) log::info("{} ({}): {}", outcome, layers->size(), first_few(*layers));
  }
}

void warn_about_missing_weights(const pretrained::Transfer& transfer, const graph::Graph& graph,
                                const std::string& file, const Location& where,
                                Diagnostics& diagnostics) {
  for (const auto& [layers, cause] : {std::pair{&transfer.mismatched, "have other shapes in"},
                                      std::pair{&transfer.absent, "are not in"}}) {
    if (layers->empty()) continue;
    diagnostics.warning(where, fmt::format("{} of the layers {} {}, and start untrained: {}",
                                           layers->size(), cause, file, first_few(*layers)));
    std::vector<std::string> frozen = *layers;
    std::erase_if(frozen, [&](const auto& name) { return graph[*graph.find(name)].trainable; });
    if (frozen.empty()) continue;
    diagnostics.warning(where, fmt::format("freeze_blocks keeps {} of those at their random "
                                           "weights: {}",
                                           frozen.size(), first_few(frozen)));
  }
  const auto is_lost_projection = [&](const std::string& name) {
    return name.ends_with("conv_shortcut") &&
           graph.find(name.substr(0, name.rfind("shortcut")) + "1").has_value();
  };
  if (std::ranges::any_of(transfer.unused, is_lost_projection)) {
    diagnostics.warning(where, fmt::format("{} has a projection on every shortcut; set "
                                           "all_projections: true, or its features are spoilt",
                                           file));
  }
  if (const auto pinned = std::ranges::count_if(graph.layers(), pretrained::lacks_statistics);
      pinned > 0) {
    diagnostics.warning(where,
                        fmt::format("{} has no statistics for {} batch norms, which are folded "
                                    "into its convolutions or were never there. They act as with "
                                    "freeze_bn, so that its features are kept",
                                    file, pinned));
  }
}

}  // namespace

void load_backbone(graph::Graph& graph, const model_io::StoredWeights& stored,
                   const spec::Model& model, const Location& where) {
  const std::string file = model.pretrained_model_file.string();
  Diagnostics diagnostics;
  const pretrained::Transfer transfer = pretrained::transfer_weights(graph, stored);
  const auto is_in_pyramid = [&](const std::string& name) {
    return backbones::is_in_pyramid(graph[*graph.find(name)]);
  };
  if (std::ranges::all_of(transfer.loaded, is_in_pyramid)) {
    diagnostics.error(where, fmt::format("no layer of {} fits the backbone: {} have other shapes "
                                         "and {} are not in it. Check arch, num_layers and "
                                         "load_graph against the file",
                                         file, transfer.mismatched.size(), transfer.absent.size()));
  } else {
    log_transfer(transfer, file);
    warn_about_missing_weights(transfer, graph, file, where, diagnostics);
  }
  diagnostics.report();

  if (!model.freeze_pretrained_layers) return;
  for (const auto* names : {&transfer.loaded, &transfer.identities}) {
    for (const std::string& name : *names) graph[*graph.find(name)].trainable = false;
  }
}

void report_frozen(const graph::Graph& graph) {
  std::vector<std::string> fixed;
  std::vector<std::string> norms;
  for (const graph::Layer& layer : graph.layers()) {
    const auto* norm = std::get_if<graph::BatchNorm>(&layer.kind);
    if (layer.is<graph::Quantize>()) continue;  // quantisation ranges are never frozen
    if (!layer.weights.empty() && !layer.trainable) {
      fixed.push_back(layer.name);
    } else if (norm != nullptr && norm->frozen) {
      norms.push_back(layer.name);
    }
  }
  if (fixed.empty() && norms.empty()) log::info("No layer is frozen.");
  if (!fixed.empty()) log::info("Frozen ({}): {}", fixed.size(), first_few(fixed));
  if (!norms.empty()) {
    log::info("Frozen in their statistics only ({}): {}", norms.size(), first_few(norms));
  }
}

}  // namespace dnv2::training
