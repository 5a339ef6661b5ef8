#include "compute/conformance/fixture.h"

#include <algorithm>
#include <utility>
#include <variant>

namespace dnv2::conformance {
namespace {

// Memory filled with this byte reads as NaN in fp32, fp16 and bf16.
constexpr std::byte kGarbage{0xff};

}  // namespace

void Fixture::SetUp() {
  if (const auto reason = GetParam().why_absent()) GTEST_SKIP() << *reason;
  backend_ = GetParam().open();
}

void Fixture::TearDown() {
  const auto guard = static_cast<std::ptrdiff_t>(GetParam().guard_bytes);
  for (const auto& [data, placed] : arrays_) {
    const std::vector<std::byte> now = contents(placed.buffer);
    EXPECT_EQ(std::count(now.begin(), now.begin() + guard, kGarbage), guard) << "guard before";
    EXPECT_EQ(std::count(now.end() - guard, now.end(), kGarbage), guard) << "guard after";
    EXPECT_TRUE(placed.access == Access::kWrite || now == placed.initial) << "an input changed";
  }
}

device::Tensor Fixture::input(const Values& values, device::DataType data_type, Access access) {
  if (!values.present()) return {};
  return {place(encode(values, data_type), access), values.shape, data_type};
}

float* Fixture::floats(const Values& values, Access access) {
  return static_cast<float*>(input(values, device::DataType::kFloat32, access).data);
}

device::Tensor Fixture::output(device::Shape shape, device::DataType data_type) {
  const std::vector garbage(shape.elements() * size_of(data_type), kGarbage);
  return {place(garbage, Access::kWrite), shape, data_type};
}

float* Fixture::output_floats(int count) {
  return static_cast<float*>(output(vector_shape(count), device::DataType::kFloat32).data);
}

Values Fixture::read(const device::Tensor& tensor) {
  return decode(bytes_at(tensor.data), tensor.shape, tensor.type);
}

Values Fixture::read(const float* data) {
  const std::vector<std::byte> bytes = bytes_at(data);
  const auto count = static_cast<int>(bytes.size() / sizeof(float));
  return decode(bytes, vector_shape(count), device::DataType::kFloat32);
}

device::PreparedOperation Fixture::prepare(const device::Operation& operation) {
  const bool may_overwrite_inputs = std::visit(
      [](const auto& op) {
        return requires { op.conv; } || requires { op.window.is_pointwise(); };
      },
      operation);
  std::vector<std::pair<std::byte*, std::vector<std::byte>>> before;
  for (const auto& [data, placed] : arrays_) {
    if (placed.access == Access::kRead && !may_overwrite_inputs) continue;
    before.emplace_back(placed.buffer.data(), contents(placed.buffer));
  }
  device::PreparedOperation prepared = backend_->prepare(operation);
  for (const auto& [data, bytes] : before) backend_->upload(data, bytes.data(), bytes.size());
  backend_->synchronize();
  return prepared;
}

void Fixture::run(const device::Operation& operation) {
  prepare(operation)();
  backend_->synchronize();
}

void* Fixture::place(std::span<const std::byte> bytes, Access access) {
  const std::size_t guard = GetParam().guard_bytes;
  std::vector initial(guard + bytes.size() + guard, kGarbage);
  std::ranges::copy(bytes, initial.data() + guard);
  device::Buffer buffer = backend_->allocate(initial.size());
  backend_->upload(buffer.data(), initial.data(), initial.size());
  backend_->synchronize();
  std::byte* data = buffer.data() + guard;
  arrays_[data] = {std::move(buffer), std::move(initial), access};
  return data;
}

std::vector<std::byte> Fixture::contents(const device::Buffer& buffer) {
  std::vector<std::byte> bytes(buffer.bytes());
  backend_->download(bytes.data(), buffer.data(), bytes.size());
  backend_->synchronize();
  return bytes;
}

std::vector<std::byte> Fixture::bytes_at(const void* data) {
  const auto guard = static_cast<std::ptrdiff_t>(GetParam().guard_bytes);
  const std::vector<std::byte> bytes = contents(arrays_.at(data).buffer);
  return {bytes.begin() + guard, bytes.end() - guard};
}

}  // namespace dnv2::conformance
