#include "compute/backend_cpu/convolutions.h"

#include <oneapi/dnnl/dnnl.hpp>

#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/error.h"
#include "base/log.h"
#include "compute/kernels/norm_coefficients.h"

namespace dnv2::backend_cpu {
namespace {

using dnnl::memory;

constexpr auto kDirect = dnnl::algorithm::convolution_direct;

memory::data_type dnnl_type(device::DataType type) {
  if (type == device::DataType::kFloat32) return memory::data_type::f32;
  return type == device::DataType::kFloat16 ? memory::data_type::f16 : memory::data_type::bf16;
}

// oneDNN lists dimensions as NCHW whatever the layout. For weights, our NHWC is its OHWI.
memory::desc describe(const device::Tensor& tensor,
                      memory::format_tag layout = memory::format_tag::nhwc) {
  const device::Shape& shape = tensor.shape;
  return {{shape.batch, shape.channels, shape.height, shape.width}, dnnl_type(tensor.type), layout};
}

memory::desc any_layout(const device::Tensor& tensor) {
  return describe(tensor, memory::format_tag::any);
}

memory::dims strides(const Window& window) { return {window.stride, window.stride}; }

memory::dims padding(const Window& window) { return {window.padding, window.padding}; }

dnnl::primitive_attr own_scratchpad() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

bool has_isa(dnnl::cpu_isa wanted) {
  const auto bits = static_cast<unsigned>(wanted);
  return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & bits) == bits;
}

}  // namespace

// A oneDNN convolution and the reorder of its weights, both bound to their memory.
struct BoundConvolution {
  dnnl::primitive convolution;
  std::unordered_map<int, memory> arguments;
  dnnl::reorder reorder;
  memory plain_kernel;
  // The blocked kernel and the scratchpad lie in the workspace, one after the other.
  memory blocked_kernel;
  memory scratchpad;
  std::size_t scratchpad_offset = 0;
  bool writes_kernel = false;

  void run(dnnl::stream& stream, std::byte* workspace) {
    blocked_kernel.set_data_handle(workspace);
    scratchpad.set_data_handle(workspace + scratchpad_offset);
    if (!writes_kernel) reorder.execute(stream, plain_kernel, blocked_kernel);
    convolution.execute(stream, arguments);
    if (writes_kernel) reorder.execute(stream, blocked_kernel, plain_kernel);
  }
};

struct Convolutions::Context {
  device::Workspace& workspace;
  dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream{engine};
  bool warned_of_reference = false;

  // Returns a forward convolution's descriptor. The backward descriptors need it as a hint.
  dnnl::convolution_forward::primitive_desc forward(const Window& window,
                                                    const device::Tensor& input,
                                                    device::Tensor kernel,
                                                    const device::Tensor& output,
                                                    const dnnl::post_ops& afterwards = {}) const {
    dnnl::primitive_attr attributes = own_scratchpad();
    attributes.set_post_ops(afterwards);
    kernel.type = input.type;
    return {engine,
            dnnl::prop_kind::forward_training,
            kDirect,
            describe(input),
            any_layout(kernel),
            describe(output),
            strides(window),
            padding(window),
            padding(window),
            attributes};
  }

  device::PreparedOperation bind(const dnnl::primitive_desc& descriptor, int kernel_argument,
                                 const device::Tensor& kernel,
                                 const std::vector<std::pair<int, device::Tensor>>& activations) {
    note_implementation(descriptor.impl_info_str());
    const memory::desc blocked = descriptor.query_md(dnnl::query::exec_arg_md, kernel_argument);
    BoundConvolution bound{
        .convolution = dnnl::primitive(descriptor),
        .plain_kernel = memory(describe(kernel), engine, kernel.data),
        .blocked_kernel = memory(blocked, engine, DNNL_MEMORY_NONE),
        .scratchpad = memory(descriptor.scratchpad_desc(), engine, DNNL_MEMORY_NONE),
        .scratchpad_offset = round_up(blocked.get_size(), std::size_t{4096}),
        .writes_kernel = kernel_argument == DNNL_ARG_DIFF_WEIGHTS};
    bound.reorder = bound.writes_kernel ? dnnl::reorder(bound.blocked_kernel, bound.plain_kernel)
                                        : dnnl::reorder(bound.plain_kernel, bound.blocked_kernel);
    bound.arguments = {{kernel_argument, bound.blocked_kernel},
                       {DNNL_ARG_SCRATCHPAD, bound.scratchpad}};
    for (const auto& [argument, tensor] : activations) {
      bound.arguments[argument] = memory(describe(tensor), engine, tensor.data);
    }
    workspace.reserve(bound.scratchpad_offset + descriptor.scratchpad_desc().get_size());
    return [this, bound = std::move(bound)]() mutable { bound.run(stream, workspace.data()); };
  }

  void note_implementation(std::string_view name) {
    log::debug("Convolution on {}", name);
    if (!name.starts_with("ref") || std::exchange(warned_of_reference, true)) return;
    log::warning("oneDNN has only its reference code for a convolution, which is very slow");
  }
};

Convolutions::Convolutions(device::Workspace& workspace)
    : context_(std::make_unique<Context>(workspace)) {}

Convolutions::~Convolutions() = default;

device::PreparedOperation Convolutions::prepare(const device::ConvForward& op) {
  return context_->bind(context_->forward(op.window, op.input, op.kernel, op.output),
                        DNNL_ARG_WEIGHTS, op.kernel,
                        {{DNNL_ARG_SRC, op.input}, {DNNL_ARG_DST, op.output}});
}

// Batch norm, residual and activation become oneDNN post-ops, applied to results in registers.
device::PreparedOperation Convolutions::prepare(const device::FoldedConv& op) {
  const device::ConvForward& conv = op.conv;
  std::vector<std::pair<int, device::Tensor>> arguments{{DNNL_ARG_SRC, conv.input},
                                                        {DNNL_ARG_DST, conv.output}};
  dnnl::post_ops chain;
  const auto append = [&](dnnl::algorithm algorithm, const device::Tensor& operand) {
    arguments.emplace_back(DNNL_ARG_ATTR_MULTIPLE_POST_OP(chain.len()) | DNNL_ARG_SRC_1, operand);
    chain.append_binary(algorithm, describe(operand));
  };

  const device::Shape per_channel{1, 1, 1, conv.output.shape.channels};
  const kernels::Coefficients coefficients(const_cast<float*>(op.coefficients),
                                           per_channel.channels);
  append(dnnl::algorithm::binary_sub, {coefficients.center, per_channel});
  append(dnnl::algorithm::binary_mul, {coefficients.scale, per_channel});
  append(dnnl::algorithm::binary_add, {coefficients.shift, per_channel});
  if (op.residual.present()) append(dnnl::algorithm::binary_add, op.residual);
  switch (op.activation) {
    case Activation::kRelu:
      chain.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
      break;
    case Activation::kRelu6:
      chain.append_eltwise(dnnl::algorithm::eltwise_clip, 0, kRelu6Ceiling);
      break;
    case Activation::kSigmoid:
      chain.append_eltwise(dnnl::algorithm::eltwise_logistic, 0, 0);
      break;
    case Activation::kLeakyRelu:
      chain.append_eltwise(dnnl::algorithm::eltwise_relu, kLeak, 0);
      break;
    case Activation::kSwish:
      chain.append_eltwise(dnnl::algorithm::eltwise_swish, 1, 0);
      break;
    case Activation::kLinear:
      break;
  }

  return context_->bind(context_->forward(conv.window, conv.input, conv.kernel, conv.output, chain),
                        DNNL_ARG_WEIGHTS, conv.kernel, arguments);
}

device::PreparedOperation Convolutions::prepare(const device::ConvBackwardData& op) {
  const dnnl::convolution_backward_data::primitive_desc descriptor(
      context_->engine, kDirect, describe(op.input_gradient), any_layout(op.kernel),
      describe(op.output_gradient), strides(op.window), padding(op.window), padding(op.window),
      context_->forward(op.window, op.input_gradient, op.kernel, op.output_gradient),
      own_scratchpad());
  return context_->bind(
      descriptor, DNNL_ARG_WEIGHTS, op.kernel,
      {{DNNL_ARG_DIFF_DST, op.output_gradient}, {DNNL_ARG_DIFF_SRC, op.input_gradient}});
}

device::PreparedOperation Convolutions::prepare(const device::ConvBackwardWeights& op) {
  const dnnl::convolution_backward_weights::primitive_desc descriptor(
      context_->engine, kDirect, describe(op.input), any_layout(op.kernel_gradient),
      describe(op.output_gradient), strides(op.window), padding(op.window), padding(op.window),
      context_->forward(op.window, op.input, op.kernel_gradient, op.output_gradient),
      own_scratchpad());
  return context_->bind(descriptor, DNNL_ARG_DIFF_WEIGHTS, op.kernel_gradient,
                        {{DNNL_ARG_SRC, op.input}, {DNNL_ARG_DIFF_DST, op.output_gradient}});
}

std::string Convolutions::description() {
  const dnnl::version_t& version = *dnnl::version();
  const char* instructions = has_amx()                      ? "AMX"
                             : has_avx512()                 ? "AVX-512"
                             : has_isa(dnnl::cpu_isa::avx2) ? "AVX2"
                                                            : "no AVX2";
  return fmt::format("oneDNN {}.{}.{}, {}", version.major, version.minor, version.patch,
                     instructions);
}

bool Convolutions::has_fast_bfloat16() { return has_isa(dnnl::cpu_isa::avx512_core_bf16); }

bool Convolutions::has_avx512() { return has_isa(dnnl::cpu_isa::avx512_core); }

bool Convolutions::has_amx() { return has_isa(dnnl::cpu_isa::avx512_core_amx); }

}  // namespace dnv2::backend_cpu
