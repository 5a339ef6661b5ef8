#include "compute/runtime/forward_pass.h"

#include <cmath>
#include <limits>

#include "base/error.h"
#include "compute/kernels/bfloat16.h"

namespace dnv2::runtime {
namespace {

using device::DataType;
using graph::WeightRole;

void check_batch_size(const graph::Graph& graph, int images) {
  const Size size = graph.input_shape().size;
  if (double{1} * images * size.width * size.height > std::numeric_limits<int>::max()) {
    throw InputError("a batch of {} images of {}x{} has over 2^31 pixels; lower batch_size_per_gpu",
                     images, size.width, size.height);
  }
}

template <typename T>
std::vector<float> read_unpadded(device::Backend& backend, const device::Tensor& tensor,
                                 int channels) {
  std::vector<T> padded =
      read_back(backend, static_cast<const T*>(tensor.data), tensor.shape.elements());
  if constexpr (std::is_same_v<T, float>) {
    if (channels == tensor.shape.channels) return padded;
  }
  std::vector<float> values;
  values.reserve(static_cast<std::size_t>(tensor.shape.pixels()) * channels);
  for (std::size_t pixel = 0; pixel < padded.size(); pixel += tensor.shape.channels) {
    for (int c = 0; c < channels; ++c) values.push_back(static_cast<float>(padded[pixel + c]));
  }
  return values;
}

// Converts one image of a head's [image][cell][padded channel] output to [channel][cell].
std::vector<float> planes_of(const float* head, const device::Shape& padded, int image,
                             int channels) {
  const std::size_t cells = padded.height * padded.width;
  const float* values = head + image * cells * padded.channels;
  std::vector<float> planes(cells * channels);
  for (std::size_t cell = 0; cell < cells; ++cell) {
    for (int c = 0; c < channels; ++c)
      planes[c * cells + cell] = values[cell * padded.channels + c];
  }
  return planes;
}

}  // namespace

ForwardPass::ForwardPass(const Network& network, const BatchShape& batch,
                         std::optional<Staging> staging, Program& program)
    : network_(network),
      nodes_(network.fused().nodes),
      program_(program),
      staging_(staging),
      pixels_(network.backend(), batch.max_pixel_bytes),
      warps_(network.backend(), batch.images),
      mosaics_(network.backend(), batch.has_mosaics ? batch.images : 0),
      saved_(nodes_.size()),
      choices_(nodes_.size()) {
  check_batch_size(network.graph(), batch.images);
  for (NodeId id = 0; id < std::ssize(nodes_); ++id) derive_from_weights(id);
  weight_operations_ = program.size();
  for (NodeId id = 0; id < std::ssize(nodes_); ++id) {
    const Node& node = nodes_[id];
    const int channels =
        node.holds_image ? network.backend().image_channels(node.shape.channels) : channels_of(id);
    outputs_.push_back(
        program.declare({batch.images, node.shape.size.height, node.shape.size.width, channels},
                        node.in_head ? DataType::kFloat32 : network.precision()));
    std::visit([&](const auto& kind) { add(id, kind); }, node.kind);
  }
  for (const NodeId id : {0, network.fused().coverage, network.fused().boxes}) {
    program.keep(outputs_[id]);
  }
  for (const NodeId id : network.fused().watched) program.keep(outputs_[id]);
}

void ForwardPass::derive_from_weights(NodeId id) {
  if (std::holds_alternative<NormNode>(nodes_[id].kind)) {
    saved_[id] = program_.declare({1, 1, device::kCoefficientsPerChannel, channels_of(id)},
                                  DataType::kFloat32);
    if (statistics_of(id) == device::Statistics::kBatch) return;
    program_.add([=, this] { return norm_statistics_of(id); });
  } else if (const auto* conv = std::get_if<ConvNode>(&nodes_[id].kind); conv && conv->quantized) {
    const device::Tensor exact = network_.exact_kernel(conv->layer);
    saved_[id] = program_.declare(exact.shape, network_.precision());
    program_.add([=, this] { return device::QuantizeWeights{exact, kernel_of(id)}; });
  }
  if (saved_[id] && !staging_) program_.keep(*saved_[id]);
}

int ForwardPass::channels_of(NodeId id) const {
  return round_up(nodes_[id].shape.channels, device::kChannelGroup);
}

float* ForwardPass::staged(graph::LayerId layer, WeightRole role) const {
  return staging_->statistics + network_.statistics_layout().slot(layer, role).offset;
}

void ForwardPass::add(NodeId id, const ImageNode& /*node*/) {
  program_.add([=, this] {
    return device::Warp{pixels_.data(), nodes_[id].shape.channels, warps_.data(),
                        program_.use(outputs_[id]),
                        mosaics_.size() > 0 ? mosaics_.data() : nullptr};
  });
}

void ForwardPass::add(NodeId id, const ConvNode& node) {
  if (node.depthwise) {
    program_.add([=, this] {
      return device::DepthwiseForward{*node.depthwise, use_input(id), kernel_of(id),
                                      program_.use(outputs_[id])};
    });
  } else if (!is_folded(id)) {
    program_.add([=, this] { return conv_of(id, id); });
  }
}

void ForwardPass::add(NodeId id, const NormNode& node) {
  if (statistics_of(id) == device::Statistics::kBatch) {
    program_.add([=, this] { return norm_statistics_of(id); });
  }
  if (is_applied_by_reader(id)) return;
  if (staging_ && node.residual && device::has_two_slopes(node.activation)) {
    choices_[id] = program_.declare_bytes(program_.tensor(outputs_[id]).shape.elements() / 8);
  }
  program_.add([=, this]() -> device::Operation {
    device::Normalized residual;
    if (node.residual) {
      residual = is_applied_by_reader(*node.residual)
                     ? normalized_by(*node.residual)
                     : device::Normalized{program_.use(outputs_[*node.residual])};
    }
    if (const NodeId input = nodes_[id].input; is_folded(input)) {
      return device::FoldedConv{conv_of(input, id), activation_of(id), coefficients_of(id),
                                residual.input};
    }
    return device::NormForward{activation_of(id), normalized_by(id), residual,
                               program_.use(outputs_[id]), choices_of(id)};
  });
}

void ForwardPass::add(NodeId id, const graph::Pool& node) {
  if (node.kind == PoolKind::kMax && staging_) {
    choices_[id] = program_.declare_bytes(program_.tensor(outputs_[id]).shape.elements());
  }
  program_.add([=, this] {
    return device::PoolForward{node.kind, node.window, use_input(id), program_.use(outputs_[id]),
                               choices_of(id)};
  });
}

void ForwardPass::add(NodeId id, const graph::Pad& node) {
  program_.add([=, this] {
    return device::ShiftPixels{node.top, node.left, use_input(id), program_.use(outputs_[id])};
  });
}

void ForwardPass::add(NodeId id, const graph::Upsample& /*node*/) {
  program_.add(
      [=, this] { return device::UpsampleForward{use_input(id), program_.use(outputs_[id])}; });
}

void ForwardPass::add(NodeId id, const ConcatNode& node) {
  const int total = nodes_[id].shape.channels;
  int first = 0;
  for (const NodeId part : node.parts) {
    const int count = nodes_[part].shape.channels;
    program_.add([=, this] {
      const device::Tensor whole = program_.use(outputs_[id]);
      return device::CopyChannels{
          .input = program_.use(outputs_[part]),
          .output = whole,
          .first_output = first,
          .count = count,
          .zeros = first + count == total ? whole.shape.channels - total : 0};
    });
    first += count;
  }
}

void ForwardPass::add(NodeId id, const graph::GlobalPool& /*node*/) {
  program_.add([=, this] {
    return device::SumImages{.input = use_input(id),
                             .constant = 1.0F / nodes_[nodes_[id].input].shape.size.area(),
                             .output = program_.use(outputs_[id])};
  });
}

void ForwardPass::add(NodeId id, const GateNode& node) {
  program_.add([=, this] {
    return device::ScaleImages{.input = use_input(id),
                               .factors = program_.use(outputs_[node.factors]),
                               .output = program_.use(outputs_[id])};
  });
}

void ForwardPass::add(NodeId id, const DropNode& /*node*/) {
  const TensorId input = outputs_[nodes_[id].input];
  if (staging_) {
    program_.add([=, this] { return drop_of(id, input, outputs_[id]); });
  } else {
    outputs_[id] = input;
  }
}

void ForwardPass::add(NodeId id, const QuantizeNode& node) {
  program_.add([=, this] {
    device::Quantize op{use_input(id), program_.use(outputs_[id]),
                        network_.vector(node.layer, WeightRole::kRange)};
    if (staging_) {
      op.state = staging_->state;
      op.staged_range = staged(node.layer, WeightRole::kRange);
    }
    return op;
  });
}

// Only inference folds a batch norm into a convolution: training needs the unfolded output.
bool ForwardPass::is_folded(NodeId id) const {
  const auto* conv = std::get_if<ConvNode>(&nodes_[id].kind);
  if (staging_ || nodes_[id].in_head || conv == nullptr || conv->depthwise) return false;
  const std::optional<NodeId> reader = network_.fused().only_reader_of(id);
  return reader && std::holds_alternative<NormNode>(nodes_[*reader].kind) &&
         nodes_[*reader].input == id;
}

// Only in training is a shortcut's batch norm applied by the residual sum; inference folds it.
bool ForwardPass::is_applied_by_reader(NodeId id) const {
  const auto* norm = std::get_if<NormNode>(&nodes_[id].kind);
  if (!staging_ || !norm || norm->residual || norm->activation != Activation::kLinear) return false;
  const std::optional<NodeId> reader = network_.fused().only_reader_of(id);
  const auto* sum = reader ? std::get_if<NormNode>(&nodes_[*reader].kind) : nullptr;
  return sum && sum->residual == id;
}

device::ConvForward ForwardPass::conv_of(NodeId id, NodeId result) const {
  const auto& node = std::get<ConvNode>(nodes_[id].kind);
  return {node.window, use_input(id), kernel_of(id), program_.use(outputs_[result])};
}

device::Tensor ForwardPass::use_input(NodeId id) const {
  return program_.use(outputs_[nodes_[id].input]);
}

device::Statistics ForwardPass::statistics_of(NodeId id) const {
  const auto& node = std::get<NormNode>(nodes_[id].kind);
  if (!node.batch_norm) return device::Statistics::kNone;
  const graph::Layer& layer = network_.graph()[*node.batch_norm];
  const bool measures =
      staging_ && layer.trainable && !std::get<graph::BatchNorm>(layer.kind).frozen;
  return measures ? device::Statistics::kBatch : device::Statistics::kMoving;
}

Activation ForwardPass::activation_of(NodeId id) const {
  if (id == network_.fused().coverage && gives_logits()) return Activation::kLinear;
  return std::get<NormNode>(nodes_[id].kind).activation;
}

device::NormStatistics ForwardPass::norm_statistics_of(NodeId id) const {
  const auto& node = std::get<NormNode>(nodes_[id].kind);
  device::NormStatistics op{.statistics = statistics_of(id),
                            .channels = channels_of(id),
                            .coefficients = coefficients_of(id)};
  if (node.bias) op.bias = network_.vector(*node.bias, WeightRole::kBias);
  if (!node.batch_norm) return op;

  const graph::LayerId layer = *node.batch_norm;
  const auto& settings = std::get<graph::BatchNorm>(network_.graph()[layer].kind);
  op.epsilon = settings.epsilon;
  op.gamma = network_.vector(layer, WeightRole::kGamma);
  op.beta = network_.vector(layer, WeightRole::kBeta);
  op.moving_mean = network_.vector(layer, WeightRole::kMovingMean);
  op.moving_variance = network_.vector(layer, WeightRole::kMovingVariance);
  if (op.statistics == device::Statistics::kBatch) {
    op.input = use_input(id);
    op.momentum = settings.momentum;
    op.staged_mean = staged(layer, WeightRole::kMovingMean);
    op.staged_variance = staged(layer, WeightRole::kMovingVariance);
  }
  return op;
}

float* ForwardPass::coefficients_of(NodeId id) const {
  return static_cast<float*>(program_.use(saved_[id]).data);
}

device::Normalized ForwardPass::normalized_by(NodeId id) const {
  return {use_input(id), coefficients_of(id)};
}

std::uint8_t* ForwardPass::choices_of(NodeId id) const {
  return static_cast<std::uint8_t*>(program_.use(choices_[id]).data);
}

device::Tensor ForwardPass::kernel_of(NodeId id) const {
  const auto& node = std::get<ConvNode>(nodes_[id].kind);
  return node.quantized ? program_.use(saved_[id]) : network_.kernel(node.layer);
}

device::DropImages ForwardPass::drop_of(NodeId id, TensorId input, TensorId output) const {
  const auto& node = std::get<DropNode>(nodes_[id].kind);
  return {warps_.data(), static_cast<std::uint32_t>(node.layer), node.rate, program_.use(input),
          program_.use(output)};
}

void ForwardPass::upload(const Images& images) {
  if (images.pixels.size() > pixels_.size() || images.warps.size() != warps_.size() ||
      images.mosaics.size() != mosaics_.size()) {
    throw std::logic_error("the batch is not of the shape that the network was compiled for");
  }
  pixels_.feed(images.pixels);
  select(images);
}

void ForwardPass::select(const Images& images) {
  warps_.upload(images.warps);
  if (!images.mosaics.empty()) mosaics_.upload(images.mosaics);
}

std::vector<float> ForwardPass::read_output(NodeId id) const {
  const device::Tensor& tensor = program_.tensor(outputs_[id]);
  const auto read = tensor.type == DataType::kFloat32   ? read_unpadded<float>
                    : tensor.type == DataType::kFloat16 ? read_unpadded<_Float16>
                                                        : read_unpadded<kernels::BFloat16>;
  return read(network_.backend(), tensor, nodes_[id].shape.channels);
}

const device::Tensor& ForwardPass::coverage() const {
  return program_.tensor(outputs_[network_.fused().coverage]);
}

const device::Tensor& ForwardPass::boxes() const {
  return program_.tensor(outputs_[network_.fused().boxes]);
}

HeadCopies ForwardPass::allocate_head_copies() const {
  device::Backend& backend = network_.backend();
  return {backend.allocate_host(coverage().bytes()), backend.allocate_host(boxes().bytes())};
}

void ForwardPass::download_heads(const HeadCopies& copies) const {
  network_.backend().download(copies.coverage.data(), coverage().data, coverage().bytes());
  network_.backend().download(copies.boxes.data(), boxes().data, boxes().bytes());
}

std::vector<device::Predictions> ForwardPass::predictions_in(const HeadCopies& copies) const {
  const int classes = network_.graph().class_count();
  std::vector<device::Predictions> frames;
  frames.reserve(images());
  for (int image = 0; image < images(); ++image) {
    frames.push_back({classes, network_.graph().grid(),
                      planes_of(copies.coverage.data<float>(), coverage().shape, image, classes),
                      planes_of(copies.boxes.data<float>(), boxes().shape, image, 4 * classes)});
    if (!gives_logits()) continue;
    for (float& value : frames.back().coverage) value = 1 / (1 + std::exp(-value));
  }
  return frames;
}

std::vector<device::Predictions> ForwardPass::read_predictions() const {
  const HeadCopies copies = allocate_head_copies();
  download_heads(copies);
  network_.backend().synchronize();
  return predictions_in(copies);
}

std::vector<float> ForwardPass::read_watched(std::size_t index) const {
  return read_output(network_.fused().watched.at(index));
}

std::vector<std::vector<float>> ForwardPass::read_inputs() const {
  const std::vector<float> batch = read_output(0);
  const auto image_size = static_cast<std::ptrdiff_t>(batch.size() / warps_.size());
  std::vector<std::vector<float>> images;
  for (auto first = batch.begin(); first != batch.end(); first += image_size) {
    images.emplace_back(first, first + image_size);
  }
  return images;
}

}  // namespace dnv2::runtime
