// Rebalances the classes of a training set by leaving out or repeating frames.
#pragma once

#include <cstddef>

#include "data/labels/annotations.h"
#include "spec/convert.h"

namespace dnv2::data {

// Returns how many records to write for a frame; 0 drops it.
std::size_t copies_of(const AnnotatedFrame& frame, const spec::SampleModifier& modifier);

}  // namespace dnv2::data
