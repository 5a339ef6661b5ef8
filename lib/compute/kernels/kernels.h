// Every device operation but the dense convolutions, written once for all backends (see launch.h).
//
//   scratch_bytes<Launcher>(op)   the temporary memory that the operation needs
//   run(launcher, op, scratch)    launches its kernels; `scratch` is aligned to 16 bytes
#pragma once

#include "compute/kernels/assign.h"
#include "compute/kernels/convert.h"
#include "compute/kernels/depthwise.h"
#include "compute/kernels/loss.h"
#include "compute/kernels/noise.h"
#include "compute/kernels/norm_backward.h"
#include "compute/kernels/norm_forward.h"
#include "compute/kernels/orthogonalize.h"
#include "compute/kernels/pool.h"
#include "compute/kernels/quantize.h"
#include "compute/kernels/rearrange.h"
#include "compute/kernels/update.h"
#include "compute/kernels/upsample.h"
#include "compute/kernels/warp.h"
#include "compute/kernels/whole_images.h"

namespace dnv2::kernels {

// Returns 0, for the operations that have no reduction and so need no scratch memory.
template <typename Launcher, typename Op>
std::size_t scratch_bytes(const Op& /*op*/) {
  return 0;
}

}  // namespace dnv2::kernels
