#include <omp.h>
#include <oneapi/dnnl/dnnl.h>

#include <algorithm>
#include <new>

#include "compute/backend_cpu/own_convolution.h"
#include "compute/backend_cpu/thread_launcher.h"
#include "compute/backend_cpu/winograd_tiles.h"
#include "compute/kernels/norm_forward.h"

namespace dnv2::backend_cpu {
namespace winograd {
namespace {

using device::Shape;
using device::Tensor;
using kernels::kLanes;
using kernels::Lanes;

constexpr Window kWindow{kFilterSide, 1, 1};
constexpr int kLeastChannels = 32;
constexpr int kLeastTiles = 32;

int count_tiles(const Shape& shape) {
  return shape.batch * divide_up(shape.height, kOutputSide) * divide_up(shape.width, kOutputSide);
}

// Returns the tiles per chunk: few enough to stay in cache, but more if the weights are large,
// since each chunk reads them again.
int count_tiles_at_once(int tiles, const Shape& kernel) {
  constexpr int kForEachThread = 48;
  const int most =
      std::max({kForEachThread * omp_get_max_threads(), kernel.batch, kernel.channels});
  return divide_up(tiles, divide_up(tiles, most));
}

// Locates a Winograd tile in a tensor. It starts `margin` pixels above and left of its 4x4 outputs.
class TileView {
 public:
  TileView(const Shape& shape, int tile, int group, int margin) : shape_(shape), group_(group) {
    const int across = divide_up(shape.width, kOutputSide);
    const int down = divide_up(shape.height, kOutputSide);
    image_ = tile / across / down;
    top_ = tile / across % down * kOutputSide - margin;
    left_ = tile % across * kOutputSide - margin;
  }

  bool contains(int row, int column) const {
    return top_ + row >= 0 && top_ + row < shape_.height && left_ + column >= 0 &&
           left_ + column < shape_.width;
  }

  std::size_t at(int row, int column) const {
    const int pixel = (image_ * shape_.height + top_ + row) * shape_.width + left_ + column;
    return kernels::group_at(shape_, pixel, group_);
  }

 private:
  Shape shape_;
  int group_;
  int image_;
  int top_;
  int left_;
};

// Tiles after the Winograd transform: a matrix for each of the 6x6 positions, with a row per tile.
struct Matrices {
  float* data = nullptr;
  int rows = 0;
  int columns = 0;

  // Pads to an odd number of cache lines, so that rows and cells do not compete for a cache set.
  static std::size_t odd_lines(std::size_t floats) {
    constexpr std::size_t kLine = 16;
    return (divide_up(floats, kLine) | 1) * kLine;
  }
  std::size_t pitch() const { return odd_lines(columns); }
  std::size_t stride() const { return odd_lines(rows * pitch()); }
  std::size_t floats() const { return kCells * stride(); }
  float* matrix(int cell) const { return data + cell * stride(); }
  kernels::Grid grid(int used_rows) const { return {used_rows, columns / kLanes}; }

  auto reader(int tile, int group) const {
    return [first = data + tile * pitch() + group * kLanes, step = stride()](int row, int column) {
      return kernels::load<float>(first + (row * kInputSide + column) * step, 0);
    };
  }

  auto writer(int tile, int group) const {
    return [first = data + tile * pitch() + group * kLanes, step = stride()](int row, int column,
                                                                             const Lanes& value) {
      kernels::store<float>(first + (row * kInputSide + column) * step, 0, value);
    };
  }
};

struct Operand {
  const Matrices& matrices;
  char transposition = 'N';
};

// Computes result[m x n] = a[m x k] · b[k x n] + keep · result, at each position of a 6x6 tile.
void multiply_cells(int m, int n, int k, Operand a, Operand b, float keep, const Matrices& result) {
  bool failed = false;
#pragma omp parallel for schedule(dynamic) reduction(|| : failed)
  for (int cell = 0; cell < kCells; ++cell) {
    failed |= dnnl_sgemm(a.transposition, b.transposition, m, n, k, 1, a.matrices.matrix(cell),
                         a.matrices.pitch(), b.matrices.matrix(cell), b.matrices.pitch(), keep,
                         result.matrix(cell), result.pitch()) != dnnl_success;
  }
  if (failed) throw std::bad_alloc();  // with valid arguments, only oneDNN's allocation can fail
}

// Runs a forward, data-gradient or weight-gradient pass; they differ in which tensor is unknown.
// `source` is the activation or gradient that is read with padding, and `other` is the second one.
template <typename T>
class Pass {
 public:
  Pass(const Tensor& source, const Tensor& kernel, const Tensor& other)
      : source_(source),
        kernel_(kernel),
        other_(other),
        tiles_(count_tiles(source.shape)),
        tiles_at_once_(count_tiles_at_once(tiles_, kernel.shape)),
        filters_{nullptr, kernel.shape.batch, kernel.shape.channels},
        sources_{nullptr, tiles_at_once_, source.shape.channels},
        others_{nullptr, tiles_at_once_, other.shape.channels} {}

  std::size_t scratch_bytes() const {
    return sizeof(float) * (filters_.floats() + sources_.floats() + others_.floats());
  }

  Pass placed_in(std::byte* scratch) const {
    Pass pass = *this;
    pass.filters_.data = reinterpret_cast<float*>(scratch);
    pass.sources_.data = pass.filters_.data + filters_.floats();
    pass.others_.data = pass.sources_.data + sources_.floats();
    return pass;
  }

  // Convolves `source`, and writes finish(value, index, group) to `other`. For the data gradient,
  // `backwards` rotates the kernel by 180 degrees and swaps its filter and input axes.
  void convolve(bool backwards, const auto& finish) const {
    transform_kernel(backwards);
    for (int first = 0; first < tiles_; first += tiles_at_once_) {
      const int count = std::min(tiles_at_once_, tiles_ - first);
      gather<kInput>(source_, kWindow.padding, first, count, sources_);
      multiply_cells(count, others_.columns, sources_.columns, {sources_},
                     {filters_, backwards ? 'N' : 'T'}, 0, others_);
      scatter(first, count, finish);
    }
  }

  // Writes the weight gradient, from the input in `source` and the output gradient in `other`.
  void find_kernel_gradient() const {
    for (int first = 0; first < tiles_; first += tiles_at_once_) {
      const int count = std::min(tiles_at_once_, tiles_ - first);
      gather<kInput>(source_, kWindow.padding, first, count, sources_);
      gather<kOutputGradient>(other_, 0, first, count, others_);
      multiply_cells(filters_.rows, filters_.columns, count, {others_, 'T'}, {sources_},
                     first == 0 ? 0 : 1, filters_);
    }
    launch_(filters_.grid(filters_.rows), [*this](int filter, int group) {
      transform<kFilterGradient>(
          filters_.reader(filter, group), [&](int row, int column, const Lanes& value) {
            kernels::store<float>(kernel_.data, tap_at(filter, row, column, group), value);
          });
    });
  }

 private:
  std::size_t tap_at(int filter, int row, int column, int group) const {
    const int tap = (filter * kFilterSide + row) * kFilterSide + column;
    return kernels::group_at(kernel_.shape, tap, group);
  }

  void transform_kernel(bool turned) const {
    launch_(filters_.grid(filters_.rows), [*this, turned](int filter, int group) {
      const auto turn = [&](int index) { return turned ? kFilterSide - 1 - index : index; };
      const auto read = [&](int row, int column) {
        return kernels::load<T>(kernel_.data, tap_at(filter, turn(row), turn(column), group));
      };
      transform<kFilter>(read, filters_.writer(filter, group));
    });
  }

  template <const auto& kMatrix>
  void gather(const Tensor& tensor, int margin, int first, int count, const Matrices& to) const {
    launch_(to.grid(count), [=](int tile, int group) {
      const TileView view(tensor.shape, first + tile, group, margin);
      const auto read = [&](int row, int column) {
        return view.contains(row, column) ? kernels::load<T>(tensor.data, view.at(row, column))
                                          : Lanes{};
      };
      transform<kMatrix>(read, to.writer(tile, group));
    });
  }

  void scatter(int first, int count, const auto& finish) const {
    launch_(others_.grid(count), [*this, first, finish](int tile, int group) {
      const TileView view(other_.shape, first + tile, group, 0);
      transform<kOutput>(others_.reader(tile, group), [&](int row, int column, const Lanes& value) {
        if (!view.contains(row, column)) return;
        const std::size_t at = view.at(row, column);
        kernels::store<T>(other_.data, at, finish(value, at, group));
      });
    });
  }

  Tensor source_;
  Tensor kernel_;
  Tensor other_;
  int tiles_;
  int tiles_at_once_;
  Matrices filters_;  // the transformed kernel, as [filter][input channel] matrices
  Matrices sources_;
  Matrices others_;
  ThreadLauncher launch_;
};

std::optional<OwnConvolution> plan_pass(Window window, const Tensor& source, const Tensor& kernel,
                                        const Tensor& other, const auto& run) {
  if (window != kWindow || count_tiles(source.shape) < kLeastTiles ||
      std::min(source.shape.channels, other.shape.channels) < kLeastChannels) {
    return std::nullopt;
  }
  const auto plan_of = [&](const auto& pass) {
    return OwnConvolution{"Winograd",
                          source.type,
                          window,
                          kernel.shape,
                          pass.scratch_bytes(),
                          [=](std::byte* scratch) { run(pass.placed_in(scratch)); }};
  };
  if (source.type == device::DataType::kFloat32) return plan_of(Pass<float>(source, kernel, other));
  if (source.type == device::DataType::kFloat16) return std::nullopt;
  return plan_of(Pass<kernels::BFloat16>(source, kernel, other));
}

constexpr auto kUnchanged = [](const Lanes& value, std::size_t /*at*/, int /*group*/) {
  return value;
};

std::optional<OwnConvolution> plan_for(const device::ConvForward& op) {
  return plan_pass(op.window, op.input, op.kernel, op.output,
                   [](const auto& pass) { pass.convolve(/*backwards=*/false, kUnchanged); });
}

std::optional<OwnConvolution> plan_for(const device::FoldedConv& op) {
  const auto run = [norm = op.norm_in_place()]<typename T>(const Pass<T>& pass) {
    pass.convolve(/*backwards=*/false, [=](const Lanes& value, std::size_t at, int group) {
      return kernels::apply_norm<T>(norm, value, at, group);
    });
  };
  return plan_pass(op.conv.window, op.conv.input, op.conv.kernel, op.conv.output, run);
}

std::optional<OwnConvolution> plan_for(const device::ConvBackwardData& op) {
  return plan_pass(op.window, op.output_gradient, op.kernel, op.input_gradient,
                   [](const auto& pass) { pass.convolve(/*backwards=*/true, kUnchanged); });
}

std::optional<OwnConvolution> plan_for(const device::ConvBackwardWeights& op) {
  return plan_pass(op.window, op.input, op.kernel_gradient, op.output_gradient,
                   [](const auto& pass) { pass.find_kernel_gradient(); });
}

std::optional<OwnConvolution> plan_for(const auto& /*op*/) { return std::nullopt; }

}  // namespace
}  // namespace winograd

std::optional<OwnConvolution> plan_winograd(const device::Operation& operation) {
  return std::visit([](const auto& op) { return winograd::plan_for(op); }, operation);
}

}  // namespace dnv2::backend_cpu
