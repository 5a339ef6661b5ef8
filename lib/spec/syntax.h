// Parses protobuf's text format into a tree, without a schema. TextFormat::Parser will not do: it
// stops at the first mistake, while this parser reports each with a remedy and carries on.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostics.h"

namespace dnv2::spec {

// `name: value` or `name { children }`. A list gives one entry for each element.
struct Entry {
  // An entry is kUnreadable if it has a syntax error, which has already been reported.
  enum class Form { kValue, kBlock, kUnreadable };

  std::string name;
  Location where;
  Form form = Form::kValue;
  bool in_list = false;
  std::string value;  // the value's text as written; empty if it is missing
  std::vector<Entry> children;
};

struct SyntaxTree {
  std::vector<Entry> entries;
  // The innermost block still open at the end of the text. The binder reports it, since the schema
  // gives a better guess at where the brace is missing.
  std::optional<Location> unclosed_block;
  bool has_extra_brace = false;
};

// Parses spec text. Locations name `origin.file`, and have line numbers only if `origin.line` is 1.
// Throws InputError at once if blocks are nested too deeply.
SyntaxTree parse_syntax(std::string_view text, const Location& origin, Diagnostics& diagnostics);

}  // namespace dnv2::spec
