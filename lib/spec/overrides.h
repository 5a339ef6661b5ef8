// --set PATH=VALUE.
#pragma once

#include <string_view>

#include "spec/reflection.h"
#include "spec/spec_diagnostics.h"

namespace dnv2::spec {

// Replaces the field that `assignment` names, creating the blocks on the way to it. Mistakes are
// located at "--set PATH"; the value is left out, since it may be a secret.
void apply_override(std::string_view assignment, Message& spec, SpecDiagnostics& diagnostics);

}  // namespace dnv2::spec
