// Converts spec messages that have passed every rule to plain structs, with the defaults filled in.
#pragma once

#include "spec/class_names.h"
#include "spec/convert.h"
#include "spec/experiment.h"
#include "spec/inference.h"
#include "spec/source.h"
#include "tao/convert.pb.h"
#include "tao/experiment.pb.h"
#include "tao/inference.pb.h"

namespace dnv2::spec {

Experiment translate(const tao::Experiment& spec, Source source);
Convert translate(const tao::Convert& spec, Source source);
Inference translate(const tao::Inference& spec, Source source);

ClassNames target_classes(const tao::Experiment& spec);
Augmentation translate(const tao::AugmentationConfig& config);
std::optional<PixelRange> pixel_range_of(const tao::Experiment& spec);
Clustering translate(const tao::ClusteringConfig& config);

}  // namespace dnv2::spec
