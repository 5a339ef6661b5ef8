// --set PATH=VALUE.
#pragma once

#include <string_view>

#include "spec/reflection.h"
#include "spec/spec_diagnostics.h"

namespace dnv2::spec {

// Applies one --set PATH=VALUE, creating the blocks on the way to the field. Errors are located at
// "--set PATH", without the value, since it may be a secret.
void apply_override(std::string_view assignment, Message& spec, SpecDiagnostics& diagnostics);

}  // namespace dnv2::spec
