// Simulated INT8: one pass for a tensor's extremes, if they are needed, and one to round it.
#pragma once

#include <cmath>

#include "compute/device/operations.h"
#include "compute/kernels/activation.h"
#include "compute/kernels/reduce.h"

namespace dnv2::kernels {

// The smallest quantisation range. It keeps 127 / range finite for a tensor of zeros.
inline constexpr float kLeastRange = 1e-30F;

// Views a tensor as a flat array of groups. Only the input image can have a partial last group.
template <typename T>
struct FlatTensor {
  static constexpr int kColumns = 32;

  T* data;
  std::size_t count;

  explicit FlatTensor(const device::Tensor& tensor)
      : data(static_cast<T*>(tensor.data)), count(tensor.shape.elements()) {}

  DNV2_HOST_DEVICE int rows() const {
    return static_cast<int>(divide_up(count, std::size_t{kColumns} * kLanes));
  }

  // Returns one group of values, with zeros past the end of the tensor.
  DNV2_HOST_DEVICE Lanes read(int row, int column) const {
    const std::size_t group = std::size_t{kColumns} * row + column;
    if ((group + 1) * kLanes <= count) return load<T>(data, group);
    Lanes values{};
    for (int i = 0; i < kLanes; ++i) {
      const std::size_t at = group * kLanes + i;
      if (at < count) values.lane[i] = static_cast<float>(data[at]);
    }
    return values;
  }

  DNV2_HOST_DEVICE void write(int row, int column, const Lanes& values) const {
    const std::size_t group = std::size_t{kColumns} * row + column;
    if ((group + 1) * kLanes <= count) return store<T>(data, group, values);
    for (int i = 0; i < kLanes; ++i) {
      const std::size_t at = group * kLanes + i;
      if (at < count) data[at] = static_cast<T>(values.lane[i]);
    }
  }
};

// The columns of a table of extremes: how far values go above 0, and how far below.
enum Extreme { kAbove, kBelow, kExtremeCount };

DNV2_HOST_DEVICE inline float largest_in(const Partials& table, int column, RowRange rows) {
  double largest = 0;
  for (int row = rows.begin; row < rows.end; ++row)
    largest = larger(largest, table.at(row, column));
  return static_cast<float>(largest);
}

DNV2_HOST_DEVICE inline float largest_in(const Partials& table, int column) {
  return largest_in(table, column, RowRange(0, table.rows, table.rows));
}

// Finds the extremes of a band of rows. A value that is not finite makes both extremes NaN.
template <typename T, int kRows>
struct ExtremesKernel {
  FlatTensor<T> input;
  Partials table;

  DNV2_HOST_DEVICE void operator()(int band, int column) const {
    const RowRange rows(band, kRows, input.rows());
    Lanes highest{};
    Lanes lowest{};
    Lanes probe{};
    for (int row = rows.begin; row < rows.end; ++row) {
      const Lanes values = input.read(row, column);
      highest = map([](float a, float b) { return a > b ? a : b; }, highest, values);
      lowest = map([](float a, float b) { return a < b ? a : b; }, lowest, values);
      probe = probe + 0.0F * values;
    }
    float above = sum_of(probe);
    float below = above;
    for (int i = 0; i < kLanes; ++i) {
      above = larger(above, highest.lane[i]);
      below = larger(below, -lowest.lane[i]);
    }
    const int thread = band * FlatTensor<T>::kColumns + column;
    table.at(thread, kAbove) = above;
    table.at(thread, kBelow) = below;
  }
};

struct FoldExtremesKernel {
  Partials from;
  Partials to;

  DNV2_HOST_DEVICE void operator()(int row, int column) const {
    to.at(row, column) = largest_in(from, column, RowRange(row, kFanIn, from.rows));
  }
};

struct StageRangeKernel {
  device::Quantize op;
  Partials extremes;

  DNV2_HOST_DEVICE void operator()(int /*row*/, int /*column*/) const {
    const double largest = larger(largest_in(extremes, kAbove), largest_in(extremes, kBelow));
    const auto update = static_cast<double>(op.state->updates + 1);
    const double fraction =
        (1 - device::kRangeMomentum) / (1 - std::pow(double{device::kRangeMomentum}, update));
    *op.staged_range = static_cast<float>((1 - fraction) * *op.range + fraction * largest);
  }
};

struct WeightRangeKernel {
  Partials extremes;
  float* range;

  DNV2_HOST_DEVICE void operator()(int /*row*/, int /*column*/) const {
    *range = larger(largest_in(extremes, kAbove),
                    largest_in(extremes, kBelow) * (kInt8Steps / (kInt8Steps + 1)));
  }
};

template <typename From, typename To>
struct RoundKernel {
  FlatTensor<From> input;
  FlatTensor<To> output;
  const float* range;

  DNV2_HOST_DEVICE void operator()(int row, int column) const {
    const float limit = larger(*range, float{kLeastRange});
    const float scale = kInt8Steps / limit;
    const float step = limit / kInt8Steps;
    const auto round = [scale, step](float x) {
      return std::rint(clamped(x * scale, -kInt8Steps - 1, kInt8Steps)) * step;
    };
    output.write(row, column, map(round, input.read(row, column)));
  }
};

template <typename Launcher>
Partials extremes_table(const device::Tensor& input, std::byte* scratch) {
  const int bands = divide_up(FlatTensor<float>(input).rows(), Launcher::kRowsPerPartial);
  return {reinterpret_cast<double*>(scratch), bands * FlatTensor<float>::kColumns, kExtremeCount};
}

template <typename T, typename Launcher>
Partials find_extremes(const Launcher& launch, const device::Tensor& input, std::byte* scratch) {
  constexpr int kColumns = FlatTensor<T>::kColumns;
  const Partials table = extremes_table<Launcher>(input, scratch);
  launch(Grid{table.rows / kColumns, kColumns},
         ExtremesKernel<T, Launcher::kRowsPerPartial>{FlatTensor<T>(input), table});
  return fold<FoldExtremesKernel>(launch, table);
}

template <typename From, typename To, typename Launcher>
void round_tensor(const Launcher& launch, const device::Tensor& input, const device::Tensor& output,
                  const float* range) {
  const RoundKernel<From, To> kernel{FlatTensor<From>(input), FlatTensor<To>(output), range};
  launch(Grid{kernel.input.rows(), FlatTensor<From>::kColumns}, kernel);
}

template <typename Launcher>
std::size_t scratch_bytes(const device::Quantize& op) {
  return op.staged_range ? extremes_table<Launcher>(op.input, nullptr).bytes() : 0;
}

template <typename Launcher>
void run(const Launcher& launch, const device::Quantize& op, std::byte* scratch) {
  with_element_type<Launcher>(op.input.type, [&]<typename T>(std::type_identity<T>) {
    if (op.staged_range) {
      launch(Grid{1, 1}, StageRangeKernel{op, find_extremes<T>(launch, op.input, scratch)});
    }
    round_tensor<T, T>(launch, op.input, op.output, op.staged_range ? op.staged_range : op.range);
  });
}

// The scratch memory holds the quantisation range, padded to a double, then the table of extremes.
template <typename Launcher>
std::size_t scratch_bytes(const device::QuantizeWeights& op) {
  return sizeof(double) + extremes_table<Launcher>(op.input, nullptr).bytes();
}

template <typename Launcher>
void run(const Launcher& launch, const device::QuantizeWeights& op, std::byte* scratch) {
  auto* range = reinterpret_cast<float*>(scratch);
  const Partials extremes = find_extremes<float>(launch, op.input, scratch + sizeof(double));
  launch(Grid{1, 1}, WeightRangeKernel{extremes, range});
  with_element_type<Launcher>(op.output.type, [&]<typename T>(std::type_identity<T>) {
    round_tensor<float, T>(launch, op.input, op.output, range);
  });
}

// OfferValues and TakeMaxima make all ranks agree on quantisation ranges: see device::RankTable.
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
