#include "model/io/onnx_decoding.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "model/io/onnx_terms.h"

namespace dnv2::model_io {
namespace {

// Writes the decoding nodes. Shapes in comments use N images, C classes, G cells and K detections.
// Cells are ordered column by column, as in `inference`, so that ties in coverage break alike.
class DecodingWriter {
 public:
  DecodingWriter(OnnxBuilder& builder, const graph::Graph& graph, const OnnxDecoding& decoding)
      : builder_(builder),
        decoding_(decoding),
        input_(graph.input_shape().size),
        grid_(graph.grid()),
        pitch_(cell_pitch(graph)),
        classes_(graph.class_count()),
        cells_(grid_.area()),
        max_detections_(std::min<std::int64_t>(classes_ * cells_, kMostDetections)) {}

  void run() {
    const std::string corners = decode_corners();
    // Keep each image's K highest scores, as [N, K].
    builder_.node("scores", "TopK", {suppress(corners), list({max_detections_})});
    const std::string indices = builder_.second_output(next_name("places"));
    const std::string is_found = node("Greater", {"scores", number(0)});

    const std::string chosen = node(
        "GatherND", {reshape(corners, {-1, 4}), reshape(indices, {-1, 1})}, {{"batch_dims", 1}});
    const std::string mask = node("Cast", {is_found}, {{"to", onnx::Tensor::FLOAT}});
    builder_.node("boxes", "Mul", {clip(chosen), reshape(mask, {-1, 1})});

    const std::string targets = node("Div", {indices, list({cells_})});
    builder_.node("classes", "Cast", {node("Where", {is_found, targets, list({-1})})},
                  {{"to", onnx::Tensor::INT32}});

    builder_.output("boxes", {max_detections_, 4});
    builder_.output("scores", {max_detections_});
    builder_.output("classes", {max_detections_}, onnx::Tensor::INT32);
  }

 private:
  using Integers = OnnxBuilder::Integers;

  // Decodes each cell's box to corners in pixels, as [N, C, G, 4]. An inverted box gets zero area.
  std::string decode_corners() {
    std::vector<float> anchors;
    for (int column = 0; column < grid_.width; ++column) {
      for (int row = 0; row < grid_.height; ++row) {
        const float x = column * pitch_.x + decoding_.offset;
        const float y = row * pitch_.y + decoding_.offset;
        anchors.insert(anchors.end(), {x, y, x, y});
      }
    }
    const float scale = decoding_.scale;
    const std::string coded =
        transpose(reshape(kOnnxBoxes, {classes_, 4, grid_.height, grid_.width}), {0, 1, 4, 3, 2});
    const std::string distances = node("Mul", {reshape(coded, {classes_, cells_, 4}),
                                               floats({4}, {-scale, -scale, scale, scale})});
    const std::string corners = node("Add", {distances, floats({cells_, 4}, anchors)});
    return node("Max", {corners, node("Gather", {corners, list({0, 1, 0, 1})}, {{"axis", 3}})});
  }

  // Applies NMS, and returns [N, C·G]: the coverage of the cells that it keeps, and 0 elsewhere.
  std::string suppress(const std::string& corners) {
    // TAO's IoU includes a box's last row and column, and ONNX's does not, so grow boxes by 1.
    const std::string grown = node("Add", {corners, floats({4}, {0, 0, 1, 1})});
    const std::string coverage =
        reshape(transpose(kOnnxCoverage, {0, 1, 3, 2}), {classes_, cells_});
    std::vector<std::string> kept;
    for (int target = 0; target < classes_; ++target) {
      const NmsThresholds& thresholds = decoding_.classes.at(target);
      const std::string index = list({target});
      // This class's coverage has the shape [N, 1, G].
      const std::string scores = node("Gather", {coverage, index}, {{"axis", 1}});
      const std::string boxes = reshape(node("Gather", {grown, index}, {{"axis", 1}}), {cells_, 4});
      const std::string indices =
          node("NonMaxSuppression", {boxes, scores, list({max_detections_}), number(thresholds.iou),
                                     number(thresholds.score)});
      kept.push_back(node("ScatterND", {node("Mul", {scores, number(0)}), indices,
                                        node("GatherND", {scores, indices})}));
    }
    return reshape(node("Concat", kept, {{"axis", 1}}), {-1});
  }

  std::string clip(const std::string& boxes) {
    const auto width = static_cast<float>(input_.width);
    const auto height = static_cast<float>(input_.height);
    const std::string limits = floats({4}, {width, height, width, height});
    return node("Min", {node("Max", {boxes, number(0)}), limits});
  }

  std::string transpose(const std::string& tensor, const Integers& order) {
    return node("Transpose", {tensor}, {{"perm", order}});
  }

  // Adds a Reshape node. `shape` leaves out the batch dimension.
  std::string reshape(const std::string& tensor, Integers shape) {
    shape.insert(shape.begin(), 0);
    return node("Reshape", {tensor, list(shape)});
  }

  std::string node(const std::string& operation, const std::vector<std::string>& inputs,
                   const OnnxBuilder::Attributes& attributes = {}) {
    return builder_.node(next_name(operation), operation, inputs, attributes);
  }
  std::string floats(const Integers& shape, const std::vector<float>& values) {
    return builder_.floats(next_name("Const"), shape, values);
  }
  std::string number(float value) { return floats({1}, {value}); }
  std::string list(const Integers& values) { return builder_.list(next_name("Const"), values); }
  std::string next_name(std::string_view kind) {
    return fmt::format("decode/{}_{}", kind, ++count_);
  }

  OnnxBuilder& builder_;
  const OnnxDecoding& decoding_;
  Size input_;
  Size grid_;
  graph::CellPitch pitch_;
  std::int64_t classes_;
  std::int64_t cells_;
  std::int64_t max_detections_;
  int count_ = 0;
};

}  // namespace

void add_decoding(OnnxBuilder& builder, const graph::Graph& graph, const OnnxDecoding& decoding) {
  DecodingWriter(builder, graph, decoding).run();
}

}  // namespace dnv2::model_io
