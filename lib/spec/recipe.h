// Implements `extensions { recipe: MODERN }`, which docs/training.md#the-modern-recipe describes.
// Each function does nothing for a spec without that setting.
#pragma once

#include "spec/experiment.h"
#include "spec/spec_diagnostics.h"
#include "tao/experiment.pb.h"

namespace dnv2::spec {

// Returns the spec with every part of the recipe applied that TAO's own fields can express.
tao::Experiment with_recipe(tao::Experiment spec);

// Like with_recipe(), for a spec that is not checked yet. A misspelt recipe, or a lack of classes,
// then gets one error, and not one for each field that the recipe would have filled in.
tao::Experiment with_recipe_for_rules(tao::Experiment spec, const FieldRef& root);

// Applies the parts of the recipe that TAO's fields cannot express to a translated spec.
void complete_recipe(const tao::ExperimentExtensions& extensions, Experiment& experiment);

// Returns the recipe's value of Preprocessing::resizes_on_reading.
bool resizes_on_reading(const tao::ExperimentExtensions& extensions);

// Reports an error for each --set of a field that the recipe replaces. If `trains` is false, only
// the clustering fields are checked.
void refuse_replaced_overrides(const tao::Experiment& written, const FieldRef& root, bool trains);

// Logs what the recipe sets, and which of the fields written in the spec it replaces.
void announce_recipe(const tao::Experiment& written, const FieldRef& root);

}  // namespace dnv2::spec
