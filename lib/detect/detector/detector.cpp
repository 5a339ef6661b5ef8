#include "detect/detector/detector.h"

#include <utility>

#include "base/worker_pool.h"

namespace dnv2::detect {

Detector::Result Detector::postprocess(device::Predictions predictions, Seconds time) const {
  std::vector<Trace> traces(predictions.classes);
  std::vector<Detection> detections = find_detections(settings_, predictions, traces);
  return {std::move(predictions), std::move(detections), std::move(traces), time};
}

void Detector::run(const Source& source, int threads, const Observer& observer) {
  const auto start_next = [&] {
    std::optional<Batch> batch = source();
    if (batch) predictor_.start(batch->images);
    return batch;
  };
  Batch consuming;
  std::vector<std::future<void>> tasks;
  const auto await_workers = [&] {
    wait_for(std::exchange(tasks, {}));
    consuming.finish();
  };
  WorkerPool workers(threads);  // declared last, so its tasks end before their data is destroyed

  Stopwatch stopwatch;
  std::size_t done = 0;
  bool keep_going = true;
  for (std::optional<Batch> batch = start_next(); batch;) {
    std::optional<Batch> next = keep_going ? start_next() : std::nullopt;
    std::vector<device::Predictions> predictions = predictor_.finish();
    const Seconds time = stopwatch.lap() / predictions.size();

    await_workers();
    consuming = *std::exchange(batch, std::move(next));
    for (std::size_t image = 0; image < consuming.count; ++image) {
      tasks.push_back(
          workers.submit([&, image, time, own = std::move(predictions[image])]() mutable {
            consuming.consume(image, postprocess(std::move(own), time));
          }));
    }
    done += consuming.count;
    keep_going = keep_going && observer(done);
    stopwatch.lap();
  }
  await_workers();
}

std::vector<Detection> in_source_pixels(std::vector<Detection> objects, Size content, Size source) {
  const auto across = [&](double x) {
    return static_cast<float>(x * source.width / content.width);
  };
  const auto down = [&](double y) {
    return static_cast<float>(y * source.height / content.height);
  };
  for (Detection& object : objects) {
    const Box box = object.box.clipped_to(content);
    object.box = {across(box.x1), down(box.y1), across(box.x2), down(box.y2)};
  }
  return objects;
}

}  // namespace dnv2::detect
