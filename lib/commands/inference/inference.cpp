#include "commands/inference/inference.h"

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "base/diagnostics.h"
#include "base/log.h"
#include "base/stop_signal.h"
#include "base/text.h"
#include "commands/inference/drawing.h"
#include "commands/inference/outputs.h"
#include "commands/inference/video_outputs.h"
#include "detect/detector/image_detector.h"
#include "report/progress_bar.h"

namespace dnv2::inference {
namespace {

using detect::ImageDetector;

void throw_if_stopped() {
  if (const int signal = requested_stop()) throw Interrupted("Inference", signal);
}

class InferenceRun {
 public:
  InferenceRun(const Plan& plan, device::Backend& backend, int threads)
      : plan_(plan),
        backend_(backend),
        threads_(threads),
        result_{.by_image = std::vector<Objects>(plan.images.size()),
                .objects = std::vector<std::int64_t>(plan.spec.classes.size())} {}

  void detect_in_images(Outputs& outputs) {
    std::map<std::pair<int, int>, std::vector<std::size_t>> by_input;
    for (std::size_t i = 0; i < plan_.images.size(); ++i) {
      const Size input = input_for(plan_.images[i].size);
      by_input[{input.width, input.height}].push_back(i);
    }
    outputs.start();
    report::ImageCounter counter("Ran on", plan_.images.size(), "images");
    std::size_t done = 0;
    for (const auto& [input, group] : by_input) {
      auto next = group.begin();
      const auto next_image = [&]() -> std::optional<ImageDetector::Image> {
        if (next == group.end()) return std::nullopt;
        const image::ImageFile& file = plan_.images[*next];
        Objects& objects = result_.by_image[*next++];
        const auto write = [&](ImageDetector::Found found) {
          objects = std::move(found.objects);
          // A box at the edge may have been clipped to nothing, and labelling programs refuse that.
          if (plan_.format)
            std::erase_if(objects, [](const auto& object) { return object.box.area() <= 0; });
          outputs.write(file, objects);
        };
        const auto count = [&] {
          result_.count(objects);
          counter.set_done(++done);
        };
        return {{file.size, content_of(file.size), [&] { return image::read_rgb(file); }, write,
                 count}};
      };
      const image::ImageFile& first = plan_.images[group.front()];
      detect(first.path, first.size, group.size(), next_image);
      throw_if_stopped();
    }
    outputs.finish(result_.by_image);
  }

  // What is done is kept, even if the video is damaged or the job is stopped.
  void detect_in_video(const image::VideoFile& video, Ledger& ledger) {
    struct Frame {
      image::RgbImage picture;
      Objects objects;
    };
    image::VideoReader reader(video);
    VideoOutputs outputs(plan_, video, ledger);
    report::ImageCounter counter("Ran on", video.frames, "frames");
    const auto next_frame = [&]() -> std::optional<ImageDetector::Image> {
      std::optional<image::RgbImage> picture = reader.next();
      if (!picture) return std::nullopt;
      const auto frame = std::make_shared<Frame>(*std::move(picture));
      const auto draw = [&, frame](ImageDetector::Found found) {
        frame->objects = std::move(found.objects);
        if (plan_.spec.writes_overlays) draw_objects(plan_.spec, frame->objects, frame->picture);
      };
      const auto write = [&, frame] {
        result_.count(frame->objects);
        outputs.add(frame->picture, frame->objects);
        counter.set_done(outputs.frames());
      };
      return {
          {video.size, content_of(video.size), [frame] { return frame->picture; }, draw, write}};
    };
    detect(video.path, video.size, plan_.spec.batch_size, next_frame);
    outputs.finish();
    result_.frames.push_back(outputs.frames());
    throw_if_stopped();

    const std::optional<std::string> damage = reader.finish();
    if (outputs.frames() == 0) {
      throw InputError(Location{video.path}, "no frame can be decoded: {}",
                       damage.value_or("it has none"));
    }
    if (!damage) return;
    throw InputError(
        Location{video.path},
        "the video is damaged: {}. The results of {} {} are kept. To get past the damage, "
        "make a copy with ffmpeg -i VIDEO COPY.mp4",
        *damage, outputs.frames(), noun_for(outputs.frames(), "frame"));
  }

  Result result() && {
    result_.time = stopwatch_.elapsed();
    return std::move(result_);
  }

 private:
  Size content_of(Size image) const {
    return plan_.fitting.content_of(image, plan_.spec.input_size);
  }

  // Returns the network's input size for an image. For a model trained on crops, the input grows to
  // hold the whole image. It grows in coarse steps, since the network is compiled for each size.
  Size input_for(Size image) const {
    constexpr int kCellsInAStep = 4;
    const Size least = plan_.spec.input_size;
    if (plan_.fitting.tiles()) return least;
    const auto side = [step = kCellsInAStep * plan_.graph.stride()](int content, int input) {
      return content <= input ? input : input + round_up(content - input, step);
    };
    const Size content = content_of(image);
    return {side(content.width, least.width), side(content.height, least.height)};
  }

  graph::Graph graph_for(Size input, const std::filesystem::path& file) const {
    if (input == plan_.spec.input_size) return plan_.graph;
    try {
      return graph::with_input_size(plan_.graph, input);
    } catch (const InputError& error) {
      throw InputError(Location{file},
                       "too large to be seen at the scale of training: {}. Add --tile",
                       error.what());
    }
  }

  // Runs the model on up to `count` images that share an input size with `file`, until a stop
  // signal.
  void detect(const std::filesystem::path& file, Size size, std::size_t count,
              const ImageDetector::Source& source) {
    const Size input = input_for(size);
    const runtime::Network network(backend_, graph_for(input, file), device::DataType::kFloat32);
    detect::Postprocessing settings =
        detect::postprocessing_for(plan_.spec, plan_.coding.value_or(spec::BoxCoding{}));
    settings.decoder.input = input;
    // A batch has no more pixels than the spec's.
    const std::size_t pixels =
        std::size_t{1} * plan_.spec.batch_size * plan_.spec.input_size.area();
    const auto batch_size = std::clamp<std::size_t>(
        pixels / input.area(), 1, plan_.fitting.tiles() ? plan_.spec.batch_size : count);
    ImageDetector(network, static_cast<int>(batch_size), settings, plan_.fitting.filter())
        .run(source, threads_, [](std::size_t /*done*/) { return requested_stop() == 0; });
  }

  const Plan& plan_;
  device::Backend& backend_;
  int threads_;
  Stopwatch stopwatch_;
  Result result_;
};

void announce(const Plan& plan, const device::Backend& backend) {
  const auto count = [](const auto& files, std::string_view noun) {
    return files.empty() ? ""
                         : fmt::format("{} {}", files.size(), noun_for(std::ssize(files), noun));
  };
  log::info("Running {} on {}{}{}, on {}", plan.spec.model.string(), count(plan.images, "image"),
            plan.images.empty() || plan.videos.empty() ? "" : " and ", count(plan.videos, "video"),
            backend.description());
  if (plan.fitting.tiles()) {
    log::info("Images are seen in tiles of {}x{}", plan.spec.input_size.width,
              plan.spec.input_size.height);
  } else if (!plan.fitting.stretches()) {
    log::info("Training cropped or padded its frames, so images are seen whole, at that scale");
  }
}

}  // namespace

Result run_inference(const Plan& plan, device::Backend& backend, int threads) {
  Ledger ledger(plan.results_folder, "inference", "give -r another folder", Durability::kCached);
  Outputs outputs(plan, ledger);
  VideoOutputs::require_room(plan, ledger);
  catch_stop_signals();
  announce(plan, backend);

  InferenceRun run(plan, backend, threads);
  if (!plan.images.empty()) run.detect_in_images(outputs);
  Diagnostics diagnostics;
  for (const image::VideoFile& video : plan.videos) {
    diagnostics.attempt([&] { run.detect_in_video(video, ledger); });
  }
  diagnostics.report();
  return std::move(run).result();
}

}  // namespace dnv2::inference
