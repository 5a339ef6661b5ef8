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
#include "detect/detector/detector.h"
#include "image/network_input.h"
#include "image/pixel_range.h"
#include "report/next_step.h"
#include "report/progress_bar.h"
#include "spec/recorded.h"

namespace dnv2::inference {
namespace {

constexpr Seconds kProgressLinePeriod{5};

spec::Inference implied_spec(const model_io::Model& model, const Request& request) {
  if (model.metadata.spec_text.empty()) {
    throw InputError(
        "{} does not record its classes and thresholds, as only models trained by this program "
        "do; give an inference spec with -e",
        request.model.string());
  }
  const auto [channels, size, stride] = model.graph.input_shape();
  return spec::load_implied_inference(
      spec::implied_inference_spec(model.metadata.spec_text, size, channels), request.overrides,
      request.model);
}

// Shows progress as a bar on a terminal, or else as a log line every few seconds.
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

// Groups the images by input size. For a model trained on crops, the input grows to hold the whole
// image. It grows in coarse steps, since the network is compiled again for each size.
std::map<std::pair<int, int>, Group> group_by_input(const Plan& plan) {
  constexpr int kCellsInAStep = 4;
  const Size least = plan.spec.input_size;
  const auto side = [step = kCellsInAStep * plan.graph.stride()](int content, int input) {
    return content <= input ? input : input + round_up(content - input, step);
  };
  std::map<std::pair<int, int>, Group> groups;
  for (const image::ImageFile& image : plan.images) {
    const Size content = plan.fitting.content_of(image.size, least);
    const Size input{side(content.width, least.width), side(content.height, least.height)};
    Group& group = groups[{input.width, input.height}];
    group.input = input;
    group.images.push_back(image);
  }
  return groups;
}

// Returns a group's batch size: at least 1, and otherwise no more pixels than the spec's batch.
std::size_t batch_size_for(const Group& group, const spec::Inference& spec) {
  const std::size_t pixels = std::size_t{1} * spec.batch_size * spec.input_size.area();
  return std::clamp<std::size_t>(pixels / group.input.width / group.input.height, 1,
                                 group.images.size());
}

graph::Graph graph_for(const Group& group, const Plan& plan) {
  if (group.input == plan.spec.input_size) return plan.graph;
  try {
    return graph::with_input_size(plan.graph, group.input);
  } catch (const InputError& error) {
    throw InputError(Location{group.images.front().path},
                     "too large to be seen at the scale of training: {}", error.what());
  }
}

// Reads and resizes a group's images, one batch ahead of the detector.
class BatchReader {
 public:
  BatchReader(const Plan& plan, const Group& group, device::Backend& backend, int threads)
      : plan_(plan),
        group_(group),
        batch_size_(batch_size_for(group, plan.spec)),
        image_bytes_(std::size_t{1} * plan.spec.channels * group.input.width * group.input.height),
        warps_(backend.allocate_host(batch_size_ * sizeof(device::ImageWarp))),
        workers_(threads) {
    for (device::Buffer& pixels : pixels_) pixels = backend.allocate_host(shape().max_pixel_bytes);
    const Size size = group.input;
    for (std::size_t slot = 0; slot < batch_size_; ++slot) {
      warps_.data<device::ImageWarp>()[slot] = {
          .offset = slot * image_bytes_, .stored = size, .content = size, .canvas = size};
    }
    reading_ = start_reading(0);
  }

  runtime::BatchShape shape() const {
    return {static_cast<int>(batch_size_), batch_size_ * image_bytes_};
  }

  // Returns a batch's image files, or an empty span past the last batch.
  std::span<const image::ImageFile> files_of(std::size_t batch) const {
    const auto rest =
        std::span(group_.images).subspan(std::min(batch * batch_size_, group_.images.size()));
    return rest.first(std::min(batch_size_, rest.size()));
  }

  // Waits for a batch and returns it. Call in order. A short last batch is padded with old pixels.
  runtime::Images take(std::size_t batch) {
    wait_for(std::exchange(reading_, start_reading(batch + 1)));
    return {pixels_of(batch), {warps_.data<device::ImageWarp>(), batch_size_}};
  }

 private:
  std::span<std::uint8_t> pixels_of(std::size_t batch) const {
    return {pixels_.at(batch % pixels_.size()).data<std::uint8_t>(), batch_size_ * image_bytes_};
  }

  std::vector<std::future<void>> start_reading(std::size_t batch) {
    std::vector<std::future<void>> tasks;
    for (const image::ImageFile& file : files_of(batch)) {
      std::uint8_t* slot = &pixels_of(batch)[tasks.size() * image_bytes_];
      tasks.push_back(workers_.submit([this, &file, slot] {
        const Size content = plan_.fitting.content_of(file.size, plan_.spec.input_size);
        std::ranges::copy(image::to_network_input(image::read_rgb(file), content, group_.input,
                                                  plan_.spec.channels, plan_.fitting.filter()),
                          slot);
      }));
    }
    return tasks;
  }

  const Plan& plan_;
  const Group& group_;
  std::size_t batch_size_;
  std::size_t image_bytes_;
  // One pixel buffer is filled while the predictor uses the others.
  std::array<device::Buffer, runtime::Predictor::kBatchesInFlight + 1> pixels_;
  device::Buffer warps_;
  std::vector<std::future<void>> reading_;
  WorkerPool workers_;  // declared last, so that its tasks end before other members are destroyed
};

// Drops detections that start in the input's padding, and scales the rest to the source image.
std::vector<detect::Detection> objects_in(const image::ImageFile& file, Size content, Size input,
                                          std::vector<detect::Detection> objects) {
  std::erase_if(objects, [&](const detect::Detection& object) {
    return content != input && (object.box.x1 >= content.width || object.box.y1 >= content.height);
  });
  return detect::in_source_pixels(std::move(objects), content, file.size);
}

void warn_about_contrast(const Plan& plan) {
  std::vector<std::filesystem::path> paths;
  paths.reserve(plan.images.size());
  for (const image::ImageFile& image : plan.images) paths.push_back(image.path);
  const auto lost = image::find_lost_contrast(paths, plan.pixel_range);
  if (!lost) return;
  log::warning(
      "16-bit images such as {} use the values {} to {}, and the model sees only {} of 256 levels, "
      "since it was trained {}. Convert them to 8 bits, or train with that extensions.pixel_range",
      lost->example.string(), lost->in_use.min, lost->in_use.max, lost->levels,
      plan.pixel_range ? fmt::format("on {} to {}", plan.pixel_range->min, plan.pixel_range->max)
                       : "without a range");
}

}  // namespace

Plan plan_inference(const Request& request) {
  std::optional<spec::Inference> written;
  if (!request.spec.empty()) {
    written = spec::load_inference(request.spec, request.overrides, request.model);
  }
  model_io::Model model = model_io::read_model(written ? written->model : request.model);
  const spec::Inference spec = written ? *written : implied_spec(model, request);
  log::debug("The inference spec:\n{}", spec.source.text);
  Plan plan{detect::fit_to_inference(spec, std::move(model)), {}, request.results_folder};
  plan.images = image::list_images(request.images, plan.pixel_range);
  warn_about_contrast(plan);
  return plan;
}

Result run_inference(const Plan& plan, device::Backend& backend, int threads) {
  Outputs outputs(plan.spec, plan.results_folder, plan.images);
  catch_stop_signals();
  log::info("Running {} on {} {}, on {}", plan.spec.model.string(), plan.images.size(),
            noun_for(std::ssize(plan.images), "image"), backend.description());
  if (!plan.fitting.stretches()) {
    log::info("Training cropped or padded its frames, so images are seen whole, at that scale");
  }
  const Stopwatch stopwatch;
  ProgressReport progress(plan.images.size());
  std::vector<std::atomic<std::int64_t>> counts(plan.spec.classes.size());
  detect::Postprocessing settings =
      detect::postprocessing_for(plan.spec, plan.coding.value_or(spec::BoxCoding{}));

  for (const auto& [size, group] : group_by_input(plan)) {
    const runtime::Network network(backend, graph_for(group, plan), device::DataType::kFloat32);
    BatchReader reader(plan, group, backend, threads);
    settings.decoder.input = group.input;
    std::size_t batch = 0;
    const auto next_batch = [&]() -> std::optional<detect::Detector::Batch> {
      const std::span<const image::ImageFile> files = reader.files_of(batch);
      if (files.empty()) return std::nullopt;
      const auto write = [&, files](std::size_t image, detect::Detector::Result found) {
        const Size content = plan.fitting.content_of(files[image].size, plan.spec.input_size);
        const auto objects =
            objects_in(files[image], content, group.input, std::move(found.detections));
        for (const detect::Detection& object : objects) ++counts[object.class_index];
        outputs.write(files[image], objects);
      };
      return {
          {reader.take(batch++), files.size(), write, [&, files] { progress.add(files.size()); }}};
    };
    detect::Detector(network, reader.shape(), settings)
        .run(next_batch, threads, [](std::size_t /*done*/) {
          if (const int signal = requested_stop()) throw Interrupted("Inference", signal);
          return true;
        });
  }
  outputs.describe();
  return {{counts.begin(), counts.end()}, stopwatch.elapsed()};
}

void print_result(const Plan& plan, const Result& result) {
  std::vector<std::string> by_class;
  std::int64_t total = 0;
  for (const int index : plan.spec.reported_classes) {
    by_class.push_back(fmt::format("{} {}", plan.spec.classes[index].label, result.objects[index]));
    total += result.objects[index];
  }
  log::info("Inference complete: {} {} in {} {}, in {:.1f} s ({})", total,
            noun_for(total, "object"), plan.images.size(),
            noun_for(std::ssize(plan.images), "image"), result.time.count(),
            fmt::join(by_class, ", "));
  if (total == 0) {
    log::warning(
        "Nothing was found. If that is wrong, lower the thresholds in clustering_config, and check "
        "that objects{} are about as large as in training",
        plan.fitting.stretches() ? fmt::format(", stretched to {}x{},", plan.spec.input_size.width,
                                               plan.spec.input_size.height)
                                 : "");
  }

  std::vector<std::string> command = {"export", "-m", plan.spec.model, "--gen_ds_config"};
  if (!plan.coding) command.insert(command.end(), {"-e", "TRAINING_SPEC"});
  // Without -o, the export of an .onnx model would have the same path as the model.
  if (plan.spec.model.extension() == ".onnx") command.insert(command.end(), {"-o", "NEW.onnx"});
  report::suggest_next("deploy the model", command);
}

}  // namespace dnv2::inference
