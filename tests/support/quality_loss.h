#pragma once

#include "base/network_terms.h"

namespace dnv2::test {

// The loss of version 1 of the MODERN recipe, which the reference implementations follow.
inline constexpr LossSettings kQualityLoss{LossKind::kQuality, 0.3F, 0.1F};

// That of version 2.
inline constexpr LossSettings kAlignedLoss{
    .kind = LossKind::kAligned, .distance_weight = 0.5F, .assignment = {10, 0.5F, 6}};

}  // namespace dnv2::test
