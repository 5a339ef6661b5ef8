// Rebalances the classes of a training set by leaving out or repeating frames.
#pragma once

#include <cstddef>

#include "data/labels/annotations.h"
#include "spec/convert.h"

namespace dnv2::data {

// How many records to write for this frame. 0 leaves it out.
std::size_t copies_of(const AnnotatedFrame& frame, const spec::SampleModifier& modifier);

}  // namespace dnv2::data
