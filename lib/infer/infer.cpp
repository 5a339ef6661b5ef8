#include "infer/infer.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <future>
#include <span>
#include <utility>

#include "base/log.h"
#include "base/stop_signal.h"
#include "base/text.h"
#include "infer/outputs.h"
#include "infer/preprocess.h"
#include "loader/worker_pool.h"
#include "report/next_step.h"
#include "report/progress_bar.h"
#include "runtime/predictor.h"

namespace dnv2::infer {
namespace {

constexpr Seconds kProgressLinePeriod{5};

using Tasks = std::vector<std::future<void>>;

// Rethrows the first failure.
void finish(Tasks tasks) {
  for (std::future<void>& task : tasks) task.get();
}

// A bar on a terminal, and a line now and then in a log.
class ProgressReport {
 public:
  explicit ProgressReport(std::size_t total) : total_(total) {}

  void update(std::size_t done) {
    bar_.update_images({done, total_, since_start_.elapsed()});
    if (log::is_terminal() || since_line_.elapsed() < kProgressLinePeriod) return;
    since_line_.lap();
    log::info("Ran on {} of {} images", done, total_);
  }

 private:
  std::size_t total_;
  report::ProgressBar bar_;
  Stopwatch since_start_;
  Stopwatch since_line_;
};

class Pipeline {
 public:
  Pipeline(const Plan& plan, const Outputs& outputs, device::Backend& backend, int threads)
      : plan_(plan),
        outputs_(outputs),
        batch_size_(std::min<std::size_t>(plan.spec.batch_size, plan.images.size())),
        image_bytes_(std::size_t{1} * plan.spec.input_size.area() * plan.spec.channels),
        network_(backend, plan.graph, device::DataType::kFloat32),
        predictor_(network_, {static_cast<int>(batch_size_), batch_size_ * image_bytes_}),
        warps_(backend.allocate_host(batch_size_ * sizeof(device::ImageWarp))),
        counts_(plan.spec.classes.size()),
        workers_(threads) {
    for (device::Buffer& pixels : pixels_) {
      pixels = backend.allocate_host(batch_size_ * image_bytes_);
    }
    const Size size = plan.spec.input_size;
    for (std::size_t slot = 0; slot < batch_size_; ++slot) {
      warps()[slot] = {
          .offset = slot * image_bytes_, .stored = size, .content = size, .canvas = size};
    }
  }

  // Returns how many objects of each class were found.
  std::vector<std::int64_t> run() {
    ProgressReport progress(plan_.images.size());
    Tasks reading = start_reading(0);
    Tasks writing;
    // The rest of a short last batch holds earlier images, whose results are not used.
    const auto start_predicting = [&](std::size_t batch) {
      finish(std::exchange(reading, start_reading(batch + 1)));
      if (!images_of(batch).empty()) predictor_.start({pixels_of(batch), warps()});
    };
    start_predicting(0);
    for (std::size_t batch = 0; !images_of(batch).empty(); ++batch) {
      start_predicting(batch + 1);
      std::vector<detect::Predictions> predictions = predictor_.finish();
      finish(std::exchange(writing, start_writing(batch, predictions)));
      if (const int signal = requested_stop()) throw Interrupted("Inference", signal);
      progress.update(batch * batch_size_ + images_of(batch).size());
    }
    finish(std::move(writing));
    return {counts_.begin(), counts_.end()};
  }

 private:
  // None past the last batch.
  std::span<const ImageFile> images_of(std::size_t batch) const {
    const auto rest =
        std::span(plan_.images).subspan(std::min(batch * batch_size_, plan_.images.size()));
    return rest.first(std::min(batch_size_, rest.size()));
  }

  std::span<std::uint8_t> pixels_of(std::size_t batch) const {
    return {pixels_.at(batch % pixels_.size()).data<std::uint8_t>(), batch_size_ * image_bytes_};
  }

  std::span<device::ImageWarp> warps() const {
    return {warps_.data<device::ImageWarp>(), batch_size_};
  }

  Tasks start_reading(std::size_t batch) {
    Tasks tasks;
    for (const ImageFile& image : images_of(batch)) {
      std::uint8_t* slot = &pixels_of(batch)[tasks.size() * image_bytes_];
      tasks.push_back(workers_.submit(std::packaged_task<void()>([this, &image, slot] {
        std::ranges::copy(to_network_input(read_rgb(image), plan_.graph.input_shape()), slot);
      })));
    }
    return tasks;
  }

  Tasks start_writing(std::size_t batch, std::span<detect::Predictions> predictions) {
    Tasks tasks;
    for (const ImageFile& image : images_of(batch)) {
      auto write = [this, &image, own = std::move(predictions[tasks.size()])] {
        const auto objects = in_source_pixels(find_objects(plan_.spec, plan_.geometry, own),
                                              plan_.spec.input_size, image.size);
        for (const detect::Detection& object : objects) ++counts_[object.class_index];
        outputs_.write(image, objects);
      };
      tasks.push_back(workers_.submit(std::packaged_task<void()>(std::move(write))));
    }
    return tasks;
  }

  const Plan& plan_;
  const Outputs& outputs_;
  std::size_t batch_size_;
  std::size_t image_bytes_;
  runtime::Network network_;
  runtime::Predictor predictor_;
  // One is filled while the others are in use.
  std::array<device::Buffer, runtime::Predictor::kBatchesInFlight + 1> pixels_;
  device::Buffer warps_;
  std::vector<std::atomic<std::int64_t>> counts_;
  loader::WorkerPool workers_;  // last, so that its tasks end before the rest is destroyed
};

void report_counts(const Plan& plan, const std::vector<std::int64_t>& counts, Seconds time) {
  std::vector<std::string> by_class;
  std::int64_t total = 0;
  for (const int index : plan.spec.reported_classes) {
    by_class.push_back(fmt::format("{} {}", plan.spec.classes[index].label, counts[index]));
    total += counts[index];
  }
  log::info("Inference complete: {} {} in {} {}, in {:.1f} s ({})", total,
            noun_for(total, "object"), plan.images.size(),
            noun_for(std::ssize(plan.images), "image"), time.count(), fmt::join(by_class, ", "));
  if (total == 0) {
    log::warning(
        "Nothing was found. If that is wrong, lower the thresholds in clustering_config, and check "
        "that objects, stretched to {}x{}, are about as large as in training",
        plan.spec.input_size.width, plan.spec.input_size.height);
  }
}

void suggest_export(const Plan& plan) {
  std::vector<std::string> command = {"export", "-m", plan.spec.model, "--gen_ds_config"};
  if (!plan.model_records_spec) command.insert(command.end(), {"-e", "TRAINING_SPEC"});
  // By default the export would take the name of the model itself.
  if (plan.spec.model.extension() == ".onnx") command.insert(command.end(), {"-o", "NEW.onnx"});
  report::suggest_next("deploy the model", command);
}

}  // namespace

void run_inference(const Plan& plan, device::Backend& backend, int threads) {
  catch_stop_signals();
  log::info("Running {} on {} {}, on {}", plan.spec.model.string(), plan.images.size(),
            noun_for(std::ssize(plan.images), "image"), backend.description());
  const Outputs outputs(plan.spec, plan.results_folder);
  Pipeline pipeline(plan, outputs, backend, threads);
  const Stopwatch stopwatch;
  const std::vector<std::int64_t> counts = pipeline.run();

  report_counts(plan, counts, stopwatch.elapsed());
  outputs.describe();
  suggest_export(plan);
}

}  // namespace dnv2::infer
