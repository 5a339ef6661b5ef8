// Warnings about what is legal, but almost surely not what the spec's author meant.
#pragma once

#include "spec/findings.h"
#include "spec/reflection.h"
#include "tao/convert.pb.h"
#include "tao/experiment.pb.h"
#include "tao/inference.pb.h"

namespace dnv2::spec {

void doubt_values(const tao::Experiment& spec, const Place& root);
void doubt_values(const tao::Convert& spec, const Place& root);
void doubt_values(const tao::Inference& spec, const Place& root);

// Every path and name in `block`, at any depth.
void doubt_texts(const Message& block, const Place& at);

}  // namespace dnv2::spec
