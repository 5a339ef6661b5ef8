#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <string>
#include <string_view>

#include "base/text.h"
#include "model/backbones/catalog.h"
#include "spec/rules.h"

namespace dnv2::spec {
namespace {

using backbones::Backbone;

// Returns the backbone that `arch` names, or reports an error and returns null.
const Backbone* check_arch(const tao::ModelConfig& model, const FieldRef& at) {
  if (!at.is_valid()) return nullptr;
  const Backbone* backbone = backbones::find_backbone(model.arch());
  if (backbone == nullptr) {
    at.error("must be one of {}{}",
             fmt::join(backbones::catalog() | std::views::transform(&Backbone::arch), ", "),
             model.arch().empty() ? "" : fmt::format("; found {:?}", model.arch()));
  }
  return backbone;
}

void check_depth(const tao::ModelConfig& model, const Backbone& backbone, const FieldRef& at) {
  if (backbone.depths.empty()) {
    if (model.num_layers() != 0) at.no_effect(fmt::format("{} has one depth", model.arch()));
    return;
  }
  const int depth = model.num_layers() == 0 ? backbones::Design{}.num_layers : model.num_layers();
  if (std::ranges::count(backbone.depths, depth) == 0) {
    at.error("{} has no depth {}; use one of {}", model.arch(), depth,
             fmt::join(backbone.depths, ", "));
  }
}

void note_unused_options(const tao::ModelConfig& model, const Backbone& backbone,
                         const FieldRef& at) {
  const auto note_choice = [&](std::string_view field, bool is_set, bool Backbone::* heeds) {
    if (!is_set || backbone.*heeds) return;
    auto others =
        backbones::catalog() | std::views::filter(heeds) | std::views::transform(&Backbone::arch);
    (at / field).no_effect(fmt::format("only {} can choose", fmt::join(others, " and ")));
  };
  note_choice("use_pooling", model.use_pooling(), &Backbone::supports_use_pooling);
  note_choice("all_projections", model.all_projections(), &Backbone::supports_all_projections);
  const bool has_batch_norm = backbone.has_batch_norms(model.use_batch_norm());
  if (model.use_batch_norm() != has_batch_norm && (at / "use_batch_norm").is_written()) {
    (at / "use_batch_norm")
        .no_effect(fmt::format("{} {} batch normalisation", model.arch(),
                               has_batch_norm ? "always has" : "has no"));
  }
  if (model.freeze_bn() && !has_batch_norm)
    (at / "freeze_bn").no_effect("the network has no batch normalisation");
}

void note_unknown_blocks(const tao::ModelConfig& model, const Backbone& backbone,
                         const FieldRef& at) {
  for (int i = 0; i < model.freeze_blocks_size(); ++i) {
    if (backbone.has_block(model.freeze_blocks(i))) continue;
    at[i].no_effect(fmt::format("{} has no block {}, only {} to {}", model.arch(),
                                model.freeze_blocks(i), backbone.first_block, backbone.last_block));
  }
}

void require_pretrained_file(const tao::ModelConfig& model, const FieldRef& at) {
  if (!model.pretrained_model_file().empty() || !(at / "pretrained_model_file").is_valid()) return;
  const std::string_view need = "needs a pretrained_model_file";
  if (model.load_graph()) (at / "load_graph").error("{}", need);
  if (model.freeze_pretrained_layers()) (at / "freeze_pretrained_layers").error("{}", need);
  if (!model.freeze_blocks().empty()) (at / "freeze_blocks").error("{}", need);
}

}  // namespace

void check_model(const tao::ModelConfig& model, const FieldRef& at) {
  require_pretrained_file(model, at);
  if (const Backbone* backbone = check_arch(model, at / "arch")) {
    note_unknown_blocks(model, *backbone, at / "freeze_blocks");
    // With load_graph, the network comes from the file, so the architecture's options are unused.
    if (!model.load_graph()) {
      check_depth(model, *backbone, at / "num_layers");
      note_unused_options(model, *backbone, at);
    }
  }
  if (model.allow_loaded_model_modification() && !model.load_graph()) {
    (at / "allow_loaded_model_modification").no_effect("load_graph is not set");
  }

  const std::string activation = ascii_lower(model.activation().activation_type());
  if ((!activation.empty() && activation != "relu") ||
      !model.activation().activation_parameters().empty()) {
    (at / "activation").no_effect("each backbone has its own");
  }
  if (model.training_precision().backend_floatx() == tao::ModelConfig::TrainingPrecision::INVALID) {
    (at / "training_precision" / "backend_floatx").error("must be FLOAT32 or FLOAT16");
  }
}

}  // namespace dnv2::spec
