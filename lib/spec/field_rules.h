// Enforces the rules that the schema attaches to single fields (Rule in proto/tao/common.proto).
#pragma once

#include "spec/reflection.h"
#include "spec/spec_diagnostics.h"

namespace dnv2::spec {

// Checks the schema's rules for single fields (Rule in proto/tao/common.proto), at any depth.
// Afterwards each valid number is finite, and each valid integer fits an int unless its rule allows
// more.
void check_fields(const Message& block, const FieldRef& at);

}  // namespace dnv2::spec
