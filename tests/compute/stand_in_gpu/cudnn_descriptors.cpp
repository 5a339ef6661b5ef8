#include "compute/stand_in_gpu/cudnn_descriptors.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "compute/stand_in_gpu/launch.h"
#include "compute/stand_in_gpu/settings.h"
#include "support/described_gpus.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names
extern "C" {
decltype(cudnnBackendCreateDescriptor) __real_cudnnBackendCreateDescriptor;
decltype(cudnnBackendSetAttribute) __real_cudnnBackendSetAttribute;
decltype(cudnnBackendGetAttribute) __real_cudnnBackendGetAttribute;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace dnv2::stand_in {
namespace {

using Attribute = cudnnBackendAttributeName_t;
using Numbers = std::vector<std::int64_t>;

// The attributes set on a cuDNN descriptor. They outlive it while another refers to them.
struct Notes {
  cudnnBackendDescriptorType_t type{};
  std::map<Attribute, Numbers> numbers;  // the attributes that hold integers, addresses or enums
  std::map<Attribute, std::shared_ptr<const Notes>> parts;

  // For an engine configuration: the heuristics that proposed it, and its position in their list.
  std::shared_ptr<const Notes> heuristics;
  int rank = 0;

  std::int64_t number(Attribute name) const { return numbers.at(name).at(0); }
  const Notes& part(Attribute name) const { return *parts.at(name); }
};

std::map<cudnnBackendDescriptor_t, std::shared_ptr<Notes>> notes_of;

void note_attribute(Notes& notes, Attribute name, cudnnBackendAttributeType_t type,
                    std::int64_t count, const void* values) {
  if (count == 0) return;
  if (type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_VOID_PTR) {
    const auto* numbers = static_cast<const std::int64_t*>(values);
    notes.numbers[name].assign(numbers, numbers + count);
  } else if (type == CUDNN_TYPE_DATA_TYPE || type == CUDNN_TYPE_CONVOLUTION_MODE ||
             type == CUDNN_TYPE_NUMERICAL_NOTE) {
    const auto* numbers = static_cast<const int*>(values);
    notes.numbers[name].assign(numbers, numbers + count);
  } else if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
    notes.parts[name] = notes_of.at(*static_cast<const cudnnBackendDescriptor_t*>(values));
  }
}

cudnnStatus_t aim_at_described_gpu(cudnnBackendDescriptor_t descriptor, Attribute name) {
  static cudnnBackendDescriptor_t properties = [] {
    const std::string json =
        test::cudnn_properties_of(settings().sm_version == 80 ? test::kA100 : test::kH100);
    cudnnBackendDescriptor_t made = nullptr;
    __real_cudnnBackendCreateDescriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, &made);
    __real_cudnnBackendSetAttribute(made, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION,
                                    CUDNN_TYPE_CHAR, std::ssize(json), json.data());
    if (cudnnBackendFinalize(made) != CUDNN_STATUS_SUCCESS) fail("it needs cuDNN 9.8 or later");
    return made;
  }();
  return __real_cudnnBackendSetAttribute(descriptor, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1,
                                         static_cast<const void*>(&properties));
}

// cuDNN lists dimensions as NCHW, whatever the layout.
device::Shape shape_of(const Notes& tensor) {
  const Numbers& sizes = tensor.numbers.at(CUDNN_ATTR_TENSOR_DIMENSIONS);
  const Numbers nhwc{sizes[1] * sizes[2] * sizes[3], 1, sizes[1] * sizes[3], sizes[1]};
  if (tensor.numbers.at(CUDNN_ATTR_TENSOR_STRIDES) != nhwc) fail("a tensor is not packed NHWC");
  const auto size = [&](int dimension) { return static_cast<int>(sizes[dimension]); };
  return {size(0), size(2), size(3), size(1)};
}

void* pointer_from(std::int64_t number) {
  return reinterpret_cast<void*>(number);  // NOLINT(performance-no-int-to-ptr)
}

void* address_of(const Notes& tensor, const Notes& pack) {
  const Numbers& ids = pack.numbers.at(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
  const auto id = std::ranges::find(ids, tensor.number(CUDNN_ATTR_TENSOR_UNIQUE_ID));
  const std::int64_t address =
      pack.numbers.at(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS).at(id - ids.begin());
  if (address % tensor.number(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT) != 0) {
    fail("a tensor is less aligned than cuDNN was told");
  }
  return pointer_from(address);
}

// The attribute names under which each convolution pass stores its window and tensors.
struct PassParts {
  backend_cuda::Pass pass;
  Attribute window, input, kernel, output;
};

const PassParts& parts_of(cudnnBackendDescriptorType_t pass) {
  static const std::map<cudnnBackendDescriptorType_t, PassParts> parts{
      {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
       {backend_cuda::Pass::kForward, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
        CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
        CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y}},
      {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
       {backend_cuda::Pass::kBackwardData, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY}},
      {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
       {backend_cuda::Pass::kBackwardWeights, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
        CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY}}};
  return parts.at(pass);
}

backend_cuda::BoundConvolution convolution_in(const Notes& operation, const Notes& pack) {
  const PassParts& names = parts_of(operation.type);
  const Notes& window = operation.part(names.window);
  const Notes& input = operation.part(names.input);
  const Notes& kernel = operation.part(names.kernel);
  const Notes& output = operation.part(names.output);
  if (window.number(CUDNN_ATTR_CONVOLUTION_CONV_MODE) != CUDNN_CROSS_CORRELATION) {
    fail("a convolution would flip its kernel");
  }
  const bool is_half = input.number(CUDNN_ATTR_TENSOR_DATA_TYPE) == CUDNN_DATA_HALF;
  return {{.pass = names.pass,
           .window = {shape_of(kernel).height,
                      static_cast<int>(window.number(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES)),
                      static_cast<int>(window.number(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS))},
           .input = shape_of(input),
           .kernel = shape_of(kernel),
           .output = shape_of(output),
           .type = is_half ? device::DataType::kFloat16 : device::DataType::kFloat32},
          {address_of(input, pack), address_of(kernel, pack), address_of(output, pack)}};
}

}  // namespace

Execution execution_of(cudnnBackendDescriptor_t plan, cudnnBackendDescriptor_t variant_pack) {
  const Notes& pack = *notes_of.at(variant_pack);
  const Notes& config = notes_of.at(plan)->part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG);
  const Notes& graph = config.heuristics->part(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH);
  const Notes& engine = config.part(CUDNN_ATTR_ENGINECFG_ENGINE);
  const auto arithmetic = engine.numbers.find(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE);
  std::int64_t workspace_bytes = 0;
  __real_cudnnBackendGetAttribute(plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64,
                                  1, nullptr, &workspace_bytes);
  return {
      .bound = convolution_in(graph.part(CUDNN_ATTR_OPERATIONGRAPH_OPS), pack),
      .workspace = pointer_from(pack.number(CUDNN_ATTR_VARIANT_PACK_WORKSPACE)),
      .workspace_bytes = static_cast<std::size_t>(workspace_bytes),
      .rank = config.rank,
      .has_narrow_sums = arithmetic != engine.numbers.end() &&
                         std::ranges::count(arithmetic->second,
                                            CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION) > 0};
}

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names

extern "C" cudnnStatus_t __wrap_cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type,
                                                             cudnnBackendDescriptor_t* descriptor) {
  const cudnnStatus_t status = __real_cudnnBackendCreateDescriptor(type, descriptor);
  if (status == CUDNN_STATUS_SUCCESS) notes_of[*descriptor] = std::make_shared<Notes>(Notes{type});
  return status;
}

extern "C" cudnnStatus_t __wrap_cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
                                                         Attribute name,
                                                         cudnnBackendAttributeType_t type,
                                                         std::int64_t count, const void* values) {
  if (name == CUDNN_ATTR_OPERATIONGRAPH_HANDLE) return CUDNN_STATUS_SUCCESS;
  if (name == CUDNN_ATTR_EXECUTION_PLAN_HANDLE) {
    return aim_at_described_gpu(descriptor, CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP);
  }
  if (name == CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH) {
    aim_at_described_gpu(descriptor, CUDNN_ATTR_ENGINEHEUR_DEVICEPROP);
  }
  note_attribute(*notes_of.at(descriptor), name, type, count, values);
  return __real_cudnnBackendSetAttribute(descriptor, name, type, count, values);
}

extern "C" cudnnStatus_t __wrap_cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor,
                                                         Attribute name,
                                                         cudnnBackendAttributeType_t type,
                                                         std::int64_t most, std::int64_t* count,
                                                         void* values) {
  const cudnnStatus_t status =
      __real_cudnnBackendGetAttribute(descriptor, name, type, most, count, values);
  if (status != CUDNN_STATUS_SUCCESS || !values) return status;
  const std::int64_t written = count ? std::min(*count, most) : most;
  note_attribute(*notes_of.at(descriptor), name, type, written, values);
  if (name == CUDNN_ATTR_ENGINEHEUR_RESULTS) {
    for (int rank = 0; rank < written; ++rank) {
      Notes& config = *notes_of.at(static_cast<cudnnBackendDescriptor_t*>(values)[rank]);
      config.heuristics = notes_of.at(descriptor);
      config.rank = rank;
    }
    notes_of.at(descriptor)->parts.erase(name);  // breaks a cycle of shared pointers
  }
  return status;
}

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

}  // namespace dnv2::stand_in
