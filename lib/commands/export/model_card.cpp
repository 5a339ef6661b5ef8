#include "commands/export/model_card.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <string_view>

#include "commands/export/trtexec.h"
#include "model/io/onnx_terms.h"
#include "report/table.h"

namespace dnv2::exporter {
namespace {

// Returns a section whose lines are an indented block, where Markdown leaves users' names alone.
std::string card_section(std::string_view heading, std::string_view sentence,
                         std::vector<std::string> lines) {
  for (std::string& line : lines) {
    std::ranges::replace_if(
        line, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
  }
  return fmt::format("\n## {}\n\n{}\n\n    {}\n", heading, sentence, fmt::join(lines, "\n    "));
}

std::vector<std::string> class_table(const Deployment& deployment) {
  std::vector<report::TableRow> rows = {{"class", "index", "least coverage", "NMS's IoU"}};
  for (const auto [score, iou] : nms_thresholds(deployment)) {
    const std::size_t index = rows.size() - 1;
    rows.push_back({deployment.metadata.class_names[index], fmt::to_string(index),
                    fmt::to_string(score), fmt::to_string(iou)});
  }
  return report::align_figures(rows);
}

}  // namespace

std::vector<std::string> describe_tensors(const Request& request, const Deployment& deployment) {
  const graph::Graph& graph = deployment.graph;
  const auto shape = [&](graph::LayerId id) {
    const auto [channels, size, stride] = graph[id].shape;
    return fmt::format("[{}, {}, {}, {}]",
                       request.batch_size ? std::to_string(*request.batch_size) : "N", channels,
                       size.height, size.width);
  };
  std::vector<std::string> lines = {
      fmt::format("Input {} {}: {}, bytes divided by 255", model_io::kOnnxInput, shape(0),
                  graph.input_shape().channels == 1 ? "grey" : "RGB")};
  if (deployment.pixel_range) {
    lines.push_back(fmt::to_string(fmt::join(describe_pixel_range(*deployment.pixel_range), " ")));
  }
  lines.push_back(fmt::format("Output {} {}: the coverage of each class at each cell",
                              model_io::kOnnxCoverage, shape(graph.coverage_head())));
  lines.push_back(fmt::format("Output {} {}: l, t, r and b for each class", model_io::kOnnxBoxes,
                              shape(graph.box_head())));
  const graph::CellPitch pitch = cell_pitch(graph);
  lines.push_back(
      fmt::format("A cell's box is (x - {0} l, y - {0} t, x + {0} r, y + {0} b), with x = {2} "
                  "column + {1} and y = {3} row + {1}",
                  kDeployedCoding.scale, kDeployedCoding.offset, pitch.x, pitch.y));
  if (request.decode) {
    lines.push_back(fmt::format(
        "Outputs boxes, scores and classes: the strongest detections after NMS, at most {}",
        model_io::kMostDetections));
  }
  return lines;
}

std::string format_model_card(const Request& request, const Deployment& deployment,
                              const std::optional<Verdict>& verdict, const ConfigFiles& files,
                              const std::filesystem::path& config) {
  std::string text =
      fmt::format("# Model card\n\nA DetectNet_v2 object detector, exported for {}.\n",
                  precision_name(request.engine.precision));
  text += card_section("DeepStream", "Give nvinfer the config beside this file:",
                       {"config-file-path=" + config.string()});
  text += card_section(
      "Input and outputs",
      fmt::format("The input and both heads are float32. Each frame is {}, with a bilinear filter.",
                  deployment.fitting.keeps_shape()
                      ? "scaled to fit the input, and padded with black at the right or the bottom"
                      : "stretched to the input"),
      describe_tensors(request, deployment));
  text += card_section("Classes", "Keep the cells that reach a class's coverage, then apply NMS.",
                       class_table(deployment));
  text += verdict ? card_section("Accuracy", "Measured at export, on a CPU and without TensorRT.",
                                 describe_verdict(*verdict))
                  : "\n## Accuracy\n\nNothing was checked, since no images were at hand.\n";
  return text + card_section("Engine", "DeepStream builds one on its first run. To do it yourself:",
                             trtexec_commands(deployment, request.engine, files));
}

}  // namespace dnv2::exporter
