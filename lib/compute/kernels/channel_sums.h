// Per-channel sums over all the pixels of a tensor, as batch norm and its gradient need them.
//
// A first kernel sums runs of pixels into the rows of a table, and a second totals the table. A GPU
// gives each run to a block of threads, which keeps the table short and every multiprocessor busy.
// A CPU gives it to one thread, and folds the long table that results.
//
// A Reduction says what to sum, and what to do with the totals:
//
//   static constexpr int kSums;
//   GroupSums<kSums> sum(ThreadPixels, int group) const;
//   ChannelSums<kSums> table_entry(RowRange run, int channel, ChannelSums<kSums> of_run) const;
//   void finish(int channel, ChannelSums<kSums> totals) const;
#pragma once

#include <algorithm>
#include <array>

#include "compute/kernels/lanes.h"
#include "compute/kernels/reduce.h"

namespace dnv2::kernels {

template <int kSums>
using GroupSums = std::array<Lanes, kSums>;

template <int kSums>
using ChannelSums = std::array<double, kSums>;

// The pixels that one thread sums within a run: every `step`th pixel, starting at `first`.
struct ThreadPixels {
  RowRange run;
  int first;
  int step;
};

// A table of partial sums. A row holds every channel's first sum, then its second, and so on.
template <int kSums>
struct SumTable {
  Partials cells;

  DNV2_HOST_DEVICE int channels() const { return cells.columns / kSums; }

  DNV2_HOST_DEVICE void write(int row, int channel, const ChannelSums<kSums>& sums) const {
    for (int i = 0; i < kSums; ++i) cells.at(row, i * channels() + channel) = sums[i];
  }

  DNV2_HOST_DEVICE ChannelSums<kSums> sum_rows(int channel, int first, int step) const {
    ChannelSums<kSums> sums{};
    for (int row = first; row < cells.rows; row += step) {
      for (int i = 0; i < kSums; ++i) sums[i] += cells.at(row, i * channels() + channel);
    }
    return sums;
  }
};

template <typename Reduction, int kPixelsPerRun>
struct ThreadSumsKernel {
  static constexpr int kSums = Reduction::kSums;

  Reduction reduction;
  int pixels;
  SumTable<kSums> table;

  void operator()(int row, int group) const {
    const RowRange run(row, kPixelsPerRun, pixels);
    const GroupSums<kSums> of_group = reduction.sum({run, run.begin, 1}, group);
    for (int lane = 0; lane < kLanes; ++lane) {
      ChannelSums<kSums> sums;
      for (int i = 0; i < kSums; ++i) sums[i] = of_group[i].lane[lane];
      const int channel = group * kLanes + lane;
      table.write(row, channel, reduction.table_entry(run, channel, sums));
    }
  }
};

template <typename Reduction>
struct ThreadTotalsKernel {
  Reduction reduction;
  SumTable<Reduction::kSums> table;

  void operator()(int /*row*/, int channel) const {
    reduction.finish(channel, table.sum_rows(channel, 0, 1));
  }
};

// Divides a tensor among GPU blocks. Each block takes one run of pixels in one tile of channels.
struct BlockLayout {
  // A block reads at most eight channel groups per pixel: 128 bytes in 16 bits, a GPU cache line.
  static constexpr int kMostGroupsPerTile = 8;
  // An H100 has 132 multiprocessors, and needs a few blocks on each to use its bandwidth.
  static constexpr int kFewestBlocks = 132;
  static constexpr int kMostBlocks = 4 * kFewestBlocks;
  static constexpr int kPixelsWorthAThread = 4;
  static constexpr int kPixelsWorthABlock = 32;

  int pixels;
  int groups;
  int groups_per_tile;
  int tiles;
  int pixels_per_run;

  explicit constexpr BlockLayout(const device::Shape& shape)
      : pixels(shape.pixels()),
        groups(shape.channels / kLanes),
        groups_per_tile(std::min(groups, int{kMostGroupsPerTile})),
        tiles(divide_up(groups, groups_per_tile)),
        pixels_per_run(std::max(pixels / wanted_runs(), int{kPixelsWorthABlock})) {}

  constexpr int threads_per_group() const { return kThreadsPerBlock / groups_per_tile; }
  constexpr int runs() const { return divide_up(pixels, pixels_per_run); }

 private:
  // Returns how many runs to split the pixels into, leaving one GPU block spare for a remainder.
  constexpr int wanted_runs() const {
    const int fewest = divide_up(int{kFewestBlocks}, tiles);
    const int most = std::max(kMostBlocks / tiles - 1, fewest);
    return std::clamp(pixels / (threads_per_group() * kPixelsWorthAThread), fewest, most);
  }
};

template <typename Reduction>
struct BlockSumsKernel {
  static constexpr int kSums = Reduction::kSums;
  using Shared = std::array<std::array<Lanes, kThreadsPerBlock>, kSums>;

  Reduction reduction;
  BlockLayout layout;
  SumTable<kSums> table;

  // Sums one thread's pixels. Adjacent threads take adjacent groups, then those of the next pixel.
  DNV2_HOST_DEVICE void gather(int block, int thread, Shared& shared) const {
    const int group = first_group_of(block) + thread % layout.groups_per_tile;
    const int offset = thread / layout.groups_per_tile;
    if (group >= layout.groups || offset >= layout.threads_per_group()) return;
    const RowRange run = run_of(block);
    const GroupSums<kSums> sums =
        reduction.sum({run, run.begin + offset, layout.threads_per_group()}, group);
    for (int i = 0; i < kSums; ++i) shared[i][thread] = sums[i];
  }

  // Adds the threads' sums into a row of the table, with one thread for each channel of the tile.
  DNV2_HOST_DEVICE void combine(int block, int thread, const Shared& shared) const {
    const int channel = first_group_of(block) * kLanes + thread;
    if (thread >= layout.groups_per_tile * kLanes || channel >= table.channels()) return;
    ChannelSums<kSums> sums{};
    for (int offset = 0; offset < layout.threads_per_group(); ++offset) {
      const int gatherer = offset * layout.groups_per_tile + thread / kLanes;
      for (int i = 0; i < kSums; ++i) sums[i] += shared[i][gatherer].lane[thread % kLanes];
    }
    table.write(block / layout.tiles, channel, reduction.table_entry(run_of(block), channel, sums));
  }

  DNV2_HOST_DEVICE int first_group_of(int block) const {
    return block % layout.tiles * layout.groups_per_tile;
  }
  DNV2_HOST_DEVICE RowRange run_of(int block) const {
    return {block / layout.tiles, layout.pixels_per_run, layout.pixels};
  }
};

// Totals the table of partial sums on a GPU, with one block for each group of channels.
template <typename Reduction>
struct BlockTotalsKernel {
  static constexpr int kSums = Reduction::kSums;
  using Shared = std::array<ChannelSums<kSums>, kThreadsPerBlock>;

  Reduction reduction;
  SumTable<kSums> table;

  DNV2_HOST_DEVICE void gather(int block, int thread, Shared& shared) const {
    shared[thread] = table.sum_rows(block * kLanes + thread % kLanes, thread / kLanes,
                                    kThreadsPerBlock / kLanes);
  }

  DNV2_HOST_DEVICE void combine(int block, int thread, const Shared& shared) const {
    if (thread >= kLanes) return;
    ChannelSums<kSums> totals{};
    for (int gatherer = thread; gatherer < kThreadsPerBlock; gatherer += kLanes) {
      for (int i = 0; i < kSums; ++i) totals[i] += shared[gatherer][i];
    }
    reduction.finish(block * kLanes + thread, totals);
  }
};

// Returns the bytes of scratch memory that sum_channels() needs.
template <typename Launcher>
std::size_t channel_sums_bytes(const device::Shape& shape, int sums) {
  if constexpr (RunsBlocks<Launcher>) {
    return sizeof(double) * BlockLayout(shape).runs() * sums * shape.channels;
  } else {
    const int rows = divide_up(shape.pixels(), Launcher::kRowsPerPartial);
    return Partials{nullptr, rows, sums * shape.channels}.bytes();
  }
}

template <typename Launcher, typename Reduction>
void sum_channels(const Launcher& launch, const device::Shape& shape, const Reduction& reduction,
                  std::byte* scratch) {
  const int groups = shape.channels / kLanes;
  const auto table_of = [&](int rows) {
    return Partials{reinterpret_cast<double*>(scratch), rows, Reduction::kSums * shape.channels};
  };
  if constexpr (RunsBlocks<Launcher>) {
    const BlockLayout layout(shape);
    const Partials table = table_of(layout.runs());
    launch(Blocks{table.rows * layout.tiles},
           BlockSumsKernel<Reduction>{reduction, layout, {table}});
    launch(Blocks{groups}, BlockTotalsKernel<Reduction>{reduction, {table}});
  } else {
    constexpr int kPixels = Launcher::kRowsPerPartial;
    const Partials table = table_of(divide_up(shape.pixels(), kPixels));
    launch(Grid{table.rows, groups},
           ThreadSumsKernel<Reduction, kPixels>{reduction, shape.pixels(), {table}});
    launch(Grid{1, shape.channels},
           ThreadTotalsKernel<Reduction>{reduction, {fold(launch, table)}});
  }
}

}  // namespace dnv2::kernels
