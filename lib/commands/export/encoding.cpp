#include "commands/export/encoding.h"

#include <algorithm>
#include <utility>

#include "commands/export/qdq.h"

namespace dnv2::exporter {
namespace {

model_io::OnnxOptions onnx_options(const Request& request, const Deployment& deployment) {
  model_io::OnnxOptions options{.opset = request.opset,
                                .batch_size = request.batch_size,
                                .recoding = deployment.recoding,
                                .pixel_range = deployment.pixel_range};
  if (request.decode) {
    options.decoding = {kDeployedCoding.scale, kDeployedCoding.offset, nms_thresholds(deployment)};
  }
  return options;
}

}  // namespace

std::string encode_float(const Request& request, const Deployment& deployment, bool is_half) {
  model_io::OnnxOptions options = onnx_options(request, deployment);
  options.is_half = is_half;
  return model_io::encode_onnx(float_graph_of(deployment), deployment.metadata, options);
}

std::string encode_qdq(const Request& request, const Deployment& deployment,
                       const graph::Ranges& ranges) {
  QdqModel model = to_qdq(deployment.graph, ranges);
  model_io::OnnxOptions options = onnx_options(request, deployment);
  options.opset = std::max(options.opset, model_io::kOldestQdqOpset);
  options.kernel_steps = std::move(model.kernel_steps);
  return model_io::encode_onnx(model.graph, deployment.metadata, options);
}

}  // namespace dnv2::exporter
