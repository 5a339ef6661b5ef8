#include "commands/inference/inference.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <future>
#include <map>
#include <span>
#include <utility>

#include "base/log.h"
#include "base/stop_signal.h"
#include "base/text.h"
#include "base/worker_pool.h"
#include "commands/inference/outputs.h"
#include "compute/runtime/predictor.h"
#include "image/network_input.h"
#include "report/next_step.h"
#include "report/progress_bar.h"

namespace dnv2::inference {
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

  void add(std::size_t images) {
    done_ += images;
    bar_.update_images({done_, total_, since_start_.elapsed()});
    if (log::is_terminal() || since_line_.elapsed() < kProgressLinePeriod) return;
    since_line_.lap();
    log::info("Ran on {} of {} images", done_, total_);
  }

 private:
  std::size_t total_;
  std::size_t done_ = 0;
  report::ProgressBar bar_;
  Stopwatch since_start_;
  Stopwatch since_line_;
};

// Images that share an input size.
struct Group {
  Size input;
  std::vector<image::ImageFile> images;
};

// A model that was trained on crops gets an input that holds the whole image. It grows in coarse
// steps, since each size has to be compiled.
std::vector<Group> group_by_input(const detect::Plan& plan) {
  constexpr int kCellsInAStep = 4;
  const Size least = plan.spec.input_size;
  const auto side = [step = kCellsInAStep * plan.graph.stride()](int content, int input) {
    return content <= input ? input : input + round_up(content - input, step);
  };
  std::map<std::pair<int, int>, std::vector<image::ImageFile>> by_size;
  for (const image::ImageFile& image : plan.images) {
    const Size content = plan.fitting.content_of(image.size, least);
    by_size[{side(content.width, least.width), side(content.height, least.height)}].push_back(
        image);
  }
  std::vector<Group> groups;
  groups.reserve(by_size.size());
  for (auto& [size, images] : by_size)
    groups.push_back({{size.first, size.second}, std::move(images)});
  return groups;
}

// No more pixels than the spec's batch has.
std::size_t batch_size_for(const Group& group, const spec::Inference& spec) {
  const std::size_t pixels = std::size_t{1} * spec.batch_size * spec.input_size.area();
  return std::clamp<std::size_t>(pixels / group.input.width / group.input.height, 1,
                                 group.images.size());
}

graph::Graph graph_for(const Group& group, const detect::Plan& plan) {
  if (group.input == plan.spec.input_size) return plan.graph;
  try {
    return graph::with_input_size(plan.graph, group.input);
  } catch (const InputError& error) {
    throw InputError(Location{group.images.front().path},
                     "too large to be seen at the scale of training: {}", error.what());
  }
}

class Pipeline {
 public:
  Pipeline(const detect::Plan& plan, const Group& group, Outputs& outputs, device::Backend& backend,
           int threads)
      : plan_(plan),
        images_(group.images),
        outputs_(outputs),
        batch_size_(batch_size_for(group, plan.spec)),
        image_bytes_(std::size_t{1} * plan.spec.channels * group.input.width * group.input.height),
        network_(backend, graph_for(group, plan), device::DataType::kFloat32),
        predictor_(network_, {static_cast<int>(batch_size_), batch_size_ * image_bytes_}),
        warps_(backend.allocate_host(batch_size_ * sizeof(device::ImageWarp))),
        counts_(plan.spec.classes.size()),
        workers_(threads) {
    for (device::Buffer& pixels : pixels_) {
      pixels = backend.allocate_host(batch_size_ * image_bytes_);
    }
    const Size size = group.input;
    for (std::size_t slot = 0; slot < batch_size_; ++slot) {
      warps()[slot] = {
          .offset = slot * image_bytes_, .stored = size, .content = size, .canvas = size};
    }
  }

  // Adds how many objects of each class were found to `counts`.
  void run(ProgressReport& progress, std::vector<std::int64_t>& counts) {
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
      std::vector<device::Predictions> predictions = predictor_.finish();
      finish(std::exchange(writing, start_writing(batch, predictions)));
      if (const int signal = requested_stop()) throw Interrupted("Inference", signal);
      progress.add(images_of(batch).size());
    }
    finish(std::move(writing));
    for (std::size_t i = 0; i < counts.size(); ++i) counts[i] += counts_[i];
  }

 private:
  // None past the last batch.
  std::span<const image::ImageFile> images_of(std::size_t batch) const {
    const auto rest = images_.subspan(std::min(batch * batch_size_, images_.size()));
    return rest.first(std::min(batch_size_, rest.size()));
  }

  std::span<std::uint8_t> pixels_of(std::size_t batch) const {
    return {pixels_.at(batch % pixels_.size()).data<std::uint8_t>(), batch_size_ * image_bytes_};
  }

  std::span<device::ImageWarp> warps() const {
    return {warps_.data<device::ImageWarp>(), batch_size_};
  }

  Size content_of(const image::ImageFile& image) const {
    return plan_.fitting.content_of(image.size, plan_.spec.input_size);
  }

  std::vector<detect::Detection> objects_in(const image::ImageFile& image,
                                            const device::Predictions& predictions) const {
    std::vector<detect::Detection> objects =
        detect::find_objects(plan_.spec, plan_.geometry, predictions);
    const Size content = content_of(image);
    if (content != network_.graph().input_shape().size) {
      std::erase_if(objects, [&](const detect::Detection& in_padding) {
        return in_padding.box.x1 >= content.width || in_padding.box.y1 >= content.height;
      });
    }
    return detect::in_source_pixels(std::move(objects), content, image.size);
  }

  Tasks start_reading(std::size_t batch) {
    Tasks tasks;
    for (const image::ImageFile& image : images_of(batch)) {
      std::uint8_t* slot = &pixels_of(batch)[tasks.size() * image_bytes_];
      tasks.push_back(workers_.submit(std::packaged_task<void()>([this, &image, slot] {
        std::ranges::copy(
            image::to_network_input(image::read_rgb(image), content_of(image),
                                    network_.graph().input_shape().size, plan_.spec.channels),
            slot);
      })));
    }
    return tasks;
  }

  Tasks start_writing(std::size_t batch, std::span<device::Predictions> predictions) {
    Tasks tasks;
    for (const image::ImageFile& image : images_of(batch)) {
      auto write = [this, &image, own = std::move(predictions[tasks.size()])] {
        const auto objects = objects_in(image, own);
        for (const detect::Detection& object : objects) ++counts_[object.class_index];
        outputs_.write(image, objects);
      };
      tasks.push_back(workers_.submit(std::packaged_task<void()>(std::move(write))));
    }
    return tasks;
  }

  const detect::Plan& plan_;
  std::span<const image::ImageFile> images_;
  Outputs& outputs_;
  std::size_t batch_size_;
  std::size_t image_bytes_;
  runtime::Network network_;
  runtime::Predictor predictor_;
  // One is filled while the others are in use.
  std::array<device::Buffer, runtime::Predictor::kBatchesInFlight + 1> pixels_;
  device::Buffer warps_;
  std::vector<std::atomic<std::int64_t>> counts_;
  WorkerPool workers_;  // last, so that its tasks end before the rest is destroyed
};

void report_counts(const detect::Plan& plan, const std::vector<std::int64_t>& counts,
                   Seconds time) {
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
        "that objects{} are about as large as in training",
        plan.fitting.stretches() ? fmt::format(", stretched to {}x{},", plan.spec.input_size.width,
                                               plan.spec.input_size.height)
                                 : "");
  }
}

void suggest_export(const detect::Plan& plan) {
  std::vector<std::string> command = {"export", "-m", plan.spec.model, "--gen_ds_config"};
  if (!plan.model_records_spec) command.insert(command.end(), {"-e", "TRAINING_SPEC"});
  // By default the export would take the name of the model itself.
  if (plan.spec.model.extension() == ".onnx") command.insert(command.end(), {"-o", "NEW.onnx"});
  report::suggest_next("deploy the model", command);
}

}  // namespace

void run_inference(const detect::Plan& plan, device::Backend& backend, int threads) {
  Outputs outputs(plan.spec, plan.results_folder, plan.images);
  catch_stop_signals();
  log::info("Running {} on {} {}, on {}", plan.spec.model.string(), plan.images.size(),
            noun_for(std::ssize(plan.images), "image"), backend.description());
  if (!plan.fitting.stretches()) {
    log::info("Training cropped or padded its frames, so images are seen whole, at that scale");
  }
  const Stopwatch stopwatch;
  ProgressReport progress(plan.images.size());
  std::vector<std::int64_t> counts(plan.spec.classes.size());
  for (const Group& group : group_by_input(plan)) {
    Pipeline(plan, group, outputs, backend, threads).run(progress, counts);
  }

  report_counts(plan, counts, stopwatch.elapsed());
  outputs.describe();
  suggest_export(plan);
}

}  // namespace dnv2::inference
