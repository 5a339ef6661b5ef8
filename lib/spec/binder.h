// Stores spec text and --set values in a message: checks names and types, and records locations.
#pragma once

#include <string>
#include <string_view>

#include "spec/reflection.h"
#include "spec/spec_diagnostics.h"
#include "spec/syntax.h"

namespace dnv2::spec {

// The protobuf message that a block of spec text is stored in. `outer` is the enclosing block's.
struct Target {
  Message* message;
  FieldRef ref;
  const Target* outer = nullptr;
};

// Whether strings need quotes. They are optional in --set, since the shell removes them.
enum class Quotes { kRequired, kOptional };

// Adds the entries to `target` as protobuf would: lists grow, blocks merge, and otherwise the last
// value wins. Secrets (debug_redact fields) are checked but not stored.
void bind_tree(const SyntaxTree& tree, const Target& target, Quotes quotes);

// Applies one --set PATH=VALUE, creating the blocks on the way to the field. Errors are located at
// "--set PATH", without the value, since it may be a secret.
void apply_override(std::string_view assignment, Message& spec, SpecDiagnostics& diagnostics);

// Returns the error message for an unknown field of `target`, with the likely remedy.
std::string explain_unknown_field(std::string_view name, const Target& target);

}  // namespace dnv2::spec
