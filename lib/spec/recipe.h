// `extensions { recipe: MODERN }`, which docs/training.md#the-modern-recipe describes. All of its
// numbers are here. Each function leaves a spec without that line alone.
#pragma once

#include "spec/experiment.h"
#include "spec/spec_diagnostics.h"
#include "tao/experiment.pb.h"

namespace dnv2::spec {

// The spec with all of the recipe that TAO's own fields can say.
tao::Experiment with_recipe(tao::Experiment spec);

// The same for a spec that may have mistakes. A misspelt recipe, or a lack of classes, then gets
// one message, and not one for each field that the recipe would have brought.
tao::Experiment with_recipe_for_rules(tao::Experiment spec, const FieldRef& root);

// The rest of it, for the translation of such a spec.
void complete_recipe(const tao::ExperimentExtensions& extensions, Experiment& experiment);

// Reports each --set of a field that the recipe replaces. Unless the command `trains`, only the
// clustering matters.
void refuse_replaced_overrides(const tao::Experiment& written, const FieldRef& root, bool trains);

// Logs what the recipe brings, and which of the fields written in the spec it replaces.
void announce_recipe(const tao::Experiment& written, const FieldRef& root);

}  // namespace dnv2::spec
