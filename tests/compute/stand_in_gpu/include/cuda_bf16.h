#pragma once

#include "compute/kernels/bfloat16.h"

using __nv_bfloat16 = dnv2::kernels::BFloat16;  // NOLINT(bugprone-reserved-identifier): CUDA's name
