#pragma once

#include <google/protobuf/text_format.h>

#include <string>

#include "base/error.h"
#include "spec/experiment.h"
#include "spec/reflection.h"
#include "tao/experiment.pb.h"

namespace dnv2::spec {

inline std::string print_spec(const google::protobuf::Message& spec) {
  google::protobuf::TextFormat::Printer printer;
  printer.SetUseUtf8StringEscaping(true);
  std::string text;
  printer.PrintToString(spec, &text);
  return text;
}

// Parses a Source::text that a model or a checkpoint has stored.
inline tao::Experiment parse_resolved(const std::string& text) {
  tao::Experiment spec;
  google::protobuf::TextFormat::Parser parser;
  FirstError error;
  parser.RecordErrorsTo(&error);
  parser.AllowUnknownField(true);  // the text may come from a later release
  if (!parser.ParseFromString(text, &spec)) {
    throw InputError(
        "the spec recorded in the model or checkpoint is damaged, or is from a later release; copy "
        "the file again, or upgrade");
  }
  if (spec.extensions().recipe_version() > kNewestRecipeVersion) {
    throw InputError(
        "the model or checkpoint was trained by version {} of the MODERN recipe, and the newest in "
        "this release is {}; upgrade",
        spec.extensions().recipe_version(), kNewestRecipeVersion);
  }
  // recipe_version defaults to 1, so clear a 1 to make specs with and without it compare equal.
  if (spec.extensions().recipe_version() == 1) spec.mutable_extensions()->clear_recipe_version();
  return spec;
}

}  // namespace dnv2::spec
