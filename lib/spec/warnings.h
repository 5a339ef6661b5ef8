// Warnings about what is legal, but almost surely not what the spec's author meant.
#pragma once

#include "spec/reflection.h"
#include "spec/spec_diagnostics.h"
#include "tao/convert.pb.h"
#include "tao/experiment.pb.h"
#include "tao/inference.pb.h"

namespace dnv2::spec {

void warn_about_values(const tao::Experiment& spec, const FieldRef& root);
void warn_about_values(const tao::Convert& spec, const FieldRef& root);
void warn_about_values(const tao::Inference& spec, const FieldRef& root);

// Every path and name in `block`, at any depth.
void warn_about_texts(const Message& block, const FieldRef& at);

}  // namespace dnv2::spec
