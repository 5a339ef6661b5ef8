#include "compute/backend_cuda/module/tuner.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include "base/error.h"
#include "compute/backend_cuda/module/launcher.h"
#include "compute/backend_cuda/module/resources.h"
#include "compute/backend_cuda/module/status.h"

namespace dnv2::backend_cuda {
namespace {

// Every engine is timed briefly, and the best few again at length.
constexpr int kFirstRuns = 2;
constexpr std::size_t kFinalists = 4;
constexpr int kFinalRuns = 10;

// How far two engines' results may differ in an element, relative to the largest element.
constexpr float kTolerance = 4e-3F;
constexpr std::size_t kMostCompared = 1 << 20;

struct Operands {
  std::vector<device::Tensor> activations;  // the activations and gradients that the pass reads
  device::Tensor result;
};

Operands operands_of(const BoundConvolution& bound) {
  const auto& [convolution, addresses] = bound;
  const device::Tensor input{addresses.input, convolution.input, convolution.type};
  const device::Tensor kernel{addresses.kernel, convolution.kernel, convolution.type};
  const device::Tensor output{addresses.output, convolution.output, convolution.type};
  if (convolution.pass == Pass::kForward) return {{input}, output};
  if (convolution.pass == Pass::kBackwardData) return {{output}, input};
  return {{input, output}, kernel};
}

// Returns the first kMostCompared elements of an fp16 tensor.
std::vector<float> read_sample(const device::Tensor& tensor, cudaStream_t stream) {
  std::vector<_Float16> values(std::min(tensor.shape.elements(), kMostCompared));
  check(cudaMemcpyAsync(values.data(), tensor.data, values.size() * sizeof(_Float16),
                        cudaMemcpyDeviceToHost, stream),
        "cudaMemcpyAsync from the GPU");
  check(cudaStreamSynchronize(stream), "an engine's trial run");
  return {values.begin(), values.end()};
}

// Returns whether two results match within kTolerance. An all-zero reference counts as a mismatch.
bool agree(const std::vector<float>& got, const std::vector<float>& want) {
  float largest = 0;
  for (const float value : want) largest = std::max(largest, std::abs(value));
  const auto is_close = [&](float a, float b) { return std::abs(a - b) <= kTolerance * largest; };
  return largest > 0 && std::ranges::equal(got, want, is_close);
}

Seconds mean_time(const Tuner& tuner, const Engine& engine, int runs) {
  const auto run = [&] { engine.run(tuner.handle, tuner.bound.addresses, tuner.workspace); };
  run();  // an untimed run keeps the GPU busy while the first timed one is queued
  return time_on(tuner.stream,
                 [&] {
                   for (int i = 0; i < runs; ++i) run();
                 }) /
         runs;
}

bool has_plain_sums(const Engine& engine) { return !engine.notes().narrow_sums; }

}  // namespace

TimedEngine Tuner::find_fastest(std::vector<Engine> engines) const {
  // Time with random inputs: zeros draw less power, so the GPU would run at a higher clock.
  const Operands operands = operands_of(bound);
  std::uint32_t seed = 0;
  for (const device::Tensor& tensor : operands.activations) {
    launch(device::FillNoise{++seed, tensor}, /*scratch=*/nullptr, stream);
  }

  const bool compares = !std::ranges::stable_partition(engines, has_plain_sums).empty();
  std::vector<float> plain_result;
  std::vector<TimedEngine> timed;
  std::string failure = "each disagrees with the others";
  for (const Engine& engine : engines) {
    try {
      // The first run loads the engine's code, and may reveal that the engine cannot run here.
      engine.run(handle, bound.addresses, workspace);
    } catch (const Error& error) {
      failure = error.what();
      continue;
    }
    if (!has_plain_sums(engine)) {
      if (!agree(read_sample(operands.result, stream), plain_result)) continue;
    } else if (compares && plain_result.empty()) {
      plain_result = read_sample(operands.result, stream);
    }
    timed.push_back({engine, mean_time(*this, engine, kFirstRuns)});
  }
  if (timed.empty()) throw Error("no engine can run {}: {}", describe(bound.convolution), failure);

  std::ranges::stable_sort(timed, {}, &TimedEngine::time);
  timed.erase(timed.begin() + std::min(timed.size(), kFinalists), timed.end());
  for (auto& [engine, time] : timed) time = mean_time(*this, engine, kFinalRuns);
  return std::ranges::min(timed, {}, &TimedEngine::time);
}

}  // namespace dnv2::backend_cuda
