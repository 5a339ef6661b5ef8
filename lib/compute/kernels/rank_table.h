// Makes all ranks agree on quantisation ranges: see device::RankTable.
#pragma once

#include "compute/device/operations.h"
#include "compute/kernels/reduce.h"

namespace dnv2::kernels {

struct OfferValuesKernel {
  device::OfferValues op;

  DNV2_HOST_DEVICE void operator()(int rank, int index) const {
    op.table.rows[rank * op.table.count + index] = rank == op.rank ? op.values[index] : 0.0F;
  }
};

struct TakeMaximaKernel {
  device::TakeMaxima op;

  DNV2_HOST_DEVICE void operator()(int /*row*/, int index) const {
    float maximum = op.table.rows[index];
    for (int rank = 1; rank < op.table.ranks; ++rank) {
      maximum = larger(maximum, op.table.rows[rank * op.table.count + index]);
    }
    op.maxima[index] = maximum;
  }
};

template <typename Launcher>
void run(const Launcher& launch, const device::OfferValues& op, std::byte* /*scratch*/) {
  launch(Grid{op.table.ranks, op.table.count}, OfferValuesKernel{op});
}

template <typename Launcher>
void run(const Launcher& launch, const device::TakeMaxima& op, std::byte* /*scratch*/) {
  launch(Grid{1, op.table.count}, TakeMaximaKernel{op});
}

}  // namespace dnv2::kernels
