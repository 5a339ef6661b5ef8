// Every device operation but the dense convolutions, written once for all backends (see launch.h).
//
//   scratch_bytes<Launcher>(op)   the temporary memory that the operation needs
//   run(launcher, op, scratch)    launches its kernels; `scratch` is aligned to 16 bytes
#pragma once

#include "kernels/carry.h"
#include "kernels/convert.h"
#include "kernels/depthwise.h"
#include "kernels/loss.h"
#include "kernels/noise.h"
#include "kernels/norm_backward.h"
#include "kernels/norm_forward.h"
#include "kernels/norm_statistics.h"
#include "kernels/pool.h"
#include "kernels/probe.h"
#include "kernels/quantize.h"
#include "kernels/rank_table.h"
#include "kernels/rearrange.h"
#include "kernels/update.h"
#include "kernels/warp.h"
#include "kernels/whole_images.h"

namespace dnv2::kernels {

// The operations without a reduction.
template <typename Launcher, typename Op>
std::size_t scratch_bytes(const Op& /*op*/) {
  return 0;
}

}  // namespace dnv2::kernels
