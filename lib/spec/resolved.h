#pragma once

#include <google/protobuf/text_format.h>

#include <string>

#include "tao/experiment.pb.h"

namespace dnv2::spec {

inline std::string print_spec(const google::protobuf::Message& spec) {
  google::protobuf::TextFormat::Printer printer;
  printer.SetUseUtf8StringEscaping(true);
  std::string text;
  printer.PrintToString(spec, &text);
  return text;
}

// Reads back a Source::text that a model or a checkpoint has stored.
inline tao::Experiment parse_resolved(const std::string& text) {
  tao::Experiment spec;
  google::protobuf::TextFormat::Parser parser;
  parser.AllowUnknownField(true);  // a later version may have written it
  parser.ParseFromString(text, &spec);
  return spec;
}

}  // namespace dnv2::spec
