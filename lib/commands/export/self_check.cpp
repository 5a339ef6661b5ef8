#include "commands/export/self_check.h"

#include <cmath>
#include <span>
#include <utility>

#include "model/graph/quantize.h"
#include "model/io/model_file.h"
#include "report/table.h"
#include "spec/recorded.h"

namespace dnv2::exporter {
namespace {

std::optional<std::string> explain_geometry(const CheckSet& set, const Deployment& deployment) {
  const graph::Graph& graph = deployment.graph;
  const Size input = graph.input_shape().size;
  const int stride = graph.stride();
  if (input.width % stride != 0 || input.height % stride != 0) {
    return fmt::format(
        "DeepStream shifts the boxes of an input that is not a multiple of the stride {}. Export "
        "with --input_size {}x{}",
        stride, round_up(input.width, stride), round_up(input.height, stride));
  }
  if (!set.has_labels || set.experiment.augmentation.preprocessing.auto_resize) return std::nullopt;
  const Size frame = spec::content_size(set.experiment.augmentation.preprocessing,
                                        set.frames[set.frames.size() / 2].size);
  return fmt::format(
      "The spec crops or pads its images, but DeepStream scales each whole frame to {}x{}, so "
      "objects are seen at a wrong scale. Give the size of your video's frames with --input_size, "
      "such as {}x{}, or train with enable_auto_resize",
      input.width, input.height, round_up(frame.width, stride), round_up(frame.height, stride));
}

// Compares the two networks on the same inputs. They differ only if export itself has a fault.
std::optional<std::string> explain_network(const graph::Graph& exported,
                                           const Deployment& deployment,
                                           std::span<const Pixels> images,
                                           device::Backend& backend) {
  constexpr double kTolerance = 0.02;
  const Size input = exported.input_shape().size;
  const spec::BoxCoding coding =
      spec::recorded_box_coding(deployment.metadata.spec_text).value_or(kDeployedCoding);
  // Returns the summed coverage, and the mean width of the boxes weighted by it.
  const auto summarize = [&](const graph::Graph& graph, spec::BoxCoding box_coding) {
    const detect::Decoder decoder{input, box_coding, detect::kInference};
    Runner runner(backend, graph);
    double coverage = 0;
    double width = 0;
    for (const Pixels& image : images) {
      const device::Predictions outputs = runner.predict(image);
      for (int target = 0; target < outputs.classes; ++target) {
        for (const auto& cell : decoder.candidates(outputs, target, kLeastCheckedScore)) {
          coverage += cell.confidence;
          width += cell.confidence * cell.box.width();
        }
      }
    }
    return std::pair{coverage, width / coverage};
  };
  const auto [coverage, width] = summarize(exported, kDeployedCoding);
  const auto [right_coverage, right_width] =
      summarize(with_input_size(without_quantization(deployment.trained), input), coding);
  const auto differ = [](double ratio) { return std::abs(ratio - 1) > kTolerance; };
  if (!differ(coverage / right_coverage) && !differ(width / right_width)) return std::nullopt;
  return fmt::format(
      "The ONNX file's outputs have a wrong scale: its coverages are {:.2f} times the model's, and "
      "its boxes {:.2f} times as wide. This is a fault in this program; please report it",
      coverage / right_coverage, width / right_width);
}

}  // namespace

SelfCheck::SelfCheck(const CheckSet& set, const Deployment& deployment, const std::string& config,
                     double max_loss, device::Backend& backend)
    : set_(set),
      deployment_(deployment),
      nvinfer_(Nvinfer::from_config(config)),
      allowed_(std::max(max_loss, set.resolution())),
      backend_(backend) {}

Verdict SelfCheck::judge(const std::string& onnx, const Nvinfer& nvinfer) const {
  const FrameObjects objects = set_.run(model_io::decode_onnx_graph(onnx), nvinfer, backend_);
  return {.images = set_.description,
          .has_labels = set_.has_labels,
          .evaluated_ap50 = set_.evaluated_ap50,
          .trained = set_.score(set_.trained, nms_thresholds(deployment_)),
          .exported = set_.score(set_.match(objects), nvinfer.classes),
          .allowed = allowed_};
}

std::string SelfCheck::explain(const std::string& onnx) const {
  Nvinfer swapped = nvinfer_;
  swapped.is_bgr = !swapped.is_bgr;
  if (nvinfer_.input.channels == 3 && judge(onnx, swapped).passes()) {
    return fmt::format(
        "The red and blue channels are swapped: the check passes with model-color-format={:d}",
        swapped.is_bgr);
  }
  Nvinfer rescaled = nvinfer_;
  rescaled.scale = kPixelScale;
  if (std::abs(nvinfer_.scale / rescaled.scale - 1) > 1e-3 && judge(onnx, rescaled).passes()) {
    return fmt::format(
        "The pixels have a wrong scale: the check passes with a net-scale-factor of 1/255, not "
        "{:g}",
        nvinfer_.scale);
  }
  if (auto cause =
          explain_network(model_io::decode_onnx_graph(onnx), deployment_, sample(), backend_)) {
    return *cause;
  }
  return explain_geometry(set_, deployment_)
      .value_or(
          "DeepStream resizes frames and clusters boxes a little differently, and this model is "
          "sensitive to that. Train it for longer, or with the modern recipe");
}

std::vector<Pixels> SelfCheck::sample() const {
  const std::size_t count = std::min<std::size_t>(set_.frames.size(), 16);
  std::vector<Pixels> images;
  images.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    images.push_back(nvinfer_.preprocess(set_.read(i * set_.frames.size() / count)));
  }
  return images;
}

std::vector<std::string> describe_verdict(const Verdict& verdict) {
  const auto row = [](std::string name, const Score& score) {
    return report::TableRow{std::move(name), fmt::format("{:.1f}", score.ap50),
                            fmt::format("{:.1f}", score.ap50_at_thresholds),
                            fmt::format("{:.1f}", score.ap50_95)};
  };
  std::vector<report::TableRow> rows = {
      {"", "mAP (AP50)", "at the thresholds", "AP50:95"},
      row("trained model", verdict.trained),
      row(fmt::format("{} export", precision_name(verdict.precision)), verdict.exported)};
  if (verdict.evaluated_ap50) {
    rows.push_back(
        {"evaluate, with the spec", fmt::format("{:.1f}", *verdict.evaluated_ap50), "-", "-"});
  }
  std::vector<std::string> lines = report::align_figures(rows);
  lines.insert(
      lines.begin(),
      fmt::format("By DeepStream's rules, on {}{}:", verdict.images,
                  verdict.has_labels ? "" : ", with the model's own detections as labels"));
  return lines;
}

}  // namespace dnv2::exporter
