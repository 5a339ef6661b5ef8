// Lets any CPU run the runtime's 16-bit paths.
#pragma once

#include <deque>
#include <utility>
#include <vector>

#include "compute/backend_cpu/cpu_backend.h"

namespace dnv2::test {

// Wraps the CPU backend to imitate a GPU's channel padding and a chosen 16-bit type. Convolutions
// convert their inputs to fp32 and their result back to 16 bits, which rounds as tensor cores do.
class NarrowBackend : public device::Backend {
 public:
  explicit NarrowBackend(device::DataType type, int threads = 2)
      : type_(type), cpu_(backend_cpu::create_backend({.threads = threads})) {}

  std::string description() const override { return "emulated 16-bit convolutions"; }
  device::DataType narrow_type() const override { return type_; }
  int image_channels(int /*channels*/) const override { return device::kChannelGroup; }
  device::Buffer allocate(std::size_t bytes) override { return cpu_->allocate(bytes); }
  device::Buffer allocate_host(std::size_t bytes) override { return cpu_->allocate_host(bytes); }
  device::Fence fence() override { return cpu_->fence(); }

  void upload(void* destination, const void* source, std::size_t bytes) override {
    cpu_->upload(destination, source, bytes);
  }
  void download(void* destination, const void* source, std::size_t bytes) override {
    cpu_->download(destination, source, bytes);
  }

  device::PreparedOperation prepare(const device::Operation& operation) override {
    device::Operation copy = operation;
    if (const auto* op = std::get_if<device::FoldedConv>(&operation)) {
      return [convolve = prepare(op->conv), normalize = prepare(op->norm_in_place())] {
        convolve();
        normalize();
      };
    }
    if (auto* op = std::get_if<device::ConvForward>(&copy)) {
      return in_fp32(copy, {&op->input, &op->kernel}, op->output);
    }
    if (auto* op = std::get_if<device::ConvBackwardData>(&copy)) {
      return in_fp32(copy, {&op->output_gradient, &op->kernel}, op->input_gradient);
    }
    if (auto* op = std::get_if<device::ConvBackwardWeights>(&copy)) {
      return in_fp32(copy, {&op->input, &op->output_gradient}, op->kernel_gradient);
    }
    return cpu_->prepare(operation);
  }

 private:
  // Prepares `operation` to run on fp32 copies of its tensors. `inputs` and `output` must refer to
  // fields of `operation`, which are redirected to the copies.
  device::PreparedOperation in_fp32(const device::Operation& operation,
                                    std::initializer_list<device::Tensor*> inputs,
                                    device::Tensor& output) {
    std::vector<device::PreparedOperation> steps;
    for (device::Tensor* input : inputs) {
      const device::Tensor narrow = std::exchange(*input, wide_like(*input));
      steps.push_back(cpu_->prepare(device::Convert{narrow, *input}));
    }
    const device::Tensor result = std::exchange(output, wide_like(output));
    steps.push_back(cpu_->prepare(operation));
    steps.push_back(cpu_->prepare(device::Convert{output, result}));
    return [steps] {
      for (const device::PreparedOperation& step : steps) step();
    };
  }

  device::Tensor wide_like(const device::Tensor& tensor) {
    buffers_.push_back(cpu_->allocate(tensor.shape.elements() * sizeof(float)));
    return {buffers_.back().data(), tensor.shape};
  }

  device::DataType type_;
  std::unique_ptr<device::Backend> cpu_;
  std::deque<device::Buffer> buffers_;
};

}  // namespace dnv2::test
