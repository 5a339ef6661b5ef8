#include <algorithm>
#include <vector>

#include "base/log.h"
#include "base/random.h"
#include "commands/benchmark/benchmark.h"
#include "compute/runtime/predictor.h"
#include "model/graph/compute.h"
#include "training/setup/step_settings.h"

namespace dnv2::benchmark {
namespace {

constexpr int kWarmUpBatches = 3;

InferenceResult time_batches(const runtime::Network& network, int batch_size, int steps) {
  const auto [channels, size, stride] = network.graph().input_shape();
  const std::size_t image_bytes = std::size_t{1} * channels * size.area();
  const std::size_t count = batch_size;
  const device::Buffer pixels = network.backend().allocate_host(count * image_bytes);
  const device::Buffer warps = network.backend().allocate_host(count * sizeof(device::ImageWarp));
  Random random(0);
  std::generate_n(pixels.data<std::uint8_t>(), count * image_bytes, [&] { return random.bits(); });
  for (std::size_t slot = 0; slot < count; ++slot) {
    warps.data<device::ImageWarp>()[slot] = {
        .offset = slot * image_bytes, .stored = size, .content = size, .canvas = size};
  }
  const runtime::Images images{{pixels.data<std::uint8_t>(), count * image_bytes},
                               {warps.data<device::ImageWarp>(), count}};
  runtime::Predictor predictor(network, {batch_size, count * image_bytes});
  for (int step = 0; step < kWarmUpBatches; ++step) predictor.predict(images);

  std::vector<Seconds> times(steps);
  Stopwatch stopwatch;
  for (Seconds& time : times) {
    predictor.predict(images);
    time = stopwatch.lap();
  }
  predictor.start(images);
  for (int step = 1; step < steps; ++step) {
    predictor.start(images);
    predictor.finish();
  }
  predictor.finish();
  const Seconds queued = stopwatch.elapsed();
  std::ranges::sort(times);
  return {batch_size, times[times.size() / 2], times[times.size() * 95 / 100],
          1.0 * steps * batch_size / queued.count()};
}

}  // namespace

std::vector<InferenceResult> benchmark_inference(const graph::Graph& graph,
                                                 std::span<const int> batch_sizes, int steps,
                                                 bool use_amp, device::Backend& backend) {
  const runtime::Network network(backend, graph, training::choose_precision(backend, use_amp));
  const Size size = graph.input_shape().size;
  log::info("Timing {} batches of {}x{} images, of {:.2f} GFLOP each, in {} on {}", steps,
            size.width, size.height, 2e-9 * multiply_adds(graph),
            device::name_of(network.precision()), backend.description());
  std::vector<InferenceResult> results;
  results.reserve(batch_sizes.size());
  for (const int batch_size : batch_sizes)
    results.push_back(time_batches(network, batch_size, steps));
  return results;
}

}  // namespace dnv2::benchmark
