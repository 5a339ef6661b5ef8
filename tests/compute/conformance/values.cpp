#include "compute/conformance/values.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace dnv2::conformance {
namespace {

using device::DataType;

int significant_bits(DataType type) {
  if (type == DataType::kFloat32) return 24;
  return type == DataType::kFloat16 ? 11 : 8;
}

// Returns a value's bit pattern in `type`, in the low bits of the result.
std::uint32_t bits_of(double value, DataType type) {
  if (type == DataType::kFloat16) return std::bit_cast<std::uint16_t>(static_cast<_Float16>(value));
  const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(round_to(type, value)));
  return type == DataType::kFloat32 ? bits : bits >> 16;
}

double value_of(std::uint32_t bits, DataType type) {
  if (type == DataType::kFloat16) return std::bit_cast<_Float16>(static_cast<std::uint16_t>(bits));
  return std::bit_cast<float>(type == DataType::kFloat32 ? bits : bits << 16);
}

}  // namespace

double round_to(DataType type, double value) {
  if (type == DataType::kFloat16) return static_cast<_Float16>(value);
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  const int bits = significant_bits(type);
  return static_cast<float>(std::ldexp(std::rint(std::ldexp(fraction, bits)), exponent - bits));
}

Values random_values(Random& random, device::Shape shape, DataType type, double low, double high) {
  Values values(shape);
  for (double& value : values.data) value = round_to(type, random.uniform(low, high));
  return values;
}

std::vector<std::byte> encode(const Values& values, DataType type) {
  const std::size_t size = size_of(type);
  std::vector<std::byte> bytes(values.data.size() * size);
  for (std::size_t i = 0; i < values.data.size(); ++i) {
    const std::uint32_t bits = bits_of(values.data[i], type);
    std::memcpy(&bytes[i * size], &bits, size);
  }
  return bytes;
}

Values decode(const std::vector<std::byte>& bytes, device::Shape shape, DataType type) {
  const std::size_t size = size_of(type);
  Values values(shape);
  for (std::size_t i = 0; i < values.data.size(); ++i) {
    std::uint32_t bits = 0;
    std::memcpy(&bits, &bytes[i * size], size);
    values.data[i] = value_of(bits, type);
  }
  return values;
}

testing::AssertionResult is_close(const Values& got, const Values& want, DataType type,
                                  double error) {
  if (got.data.size() != want.data.size() || !want.present()) {
    return testing::AssertionFailure() << got.data.size() << " values for " << want.data.size();
  }
  double largest = 0;
  for (const double value : want.data) largest = std::max(largest, std::abs(value));
  const double rounding = std::ldexp(1, -significant_bits(type));
  // Below its smallest normal number, fp16's spacing stops shrinking.
  const double smallest = type == DataType::kFloat16 ? 0x1p-14 : 0;
  for (std::size_t i = 0; i < want.data.size(); ++i) {
    const double allowed = rounding * std::max(std::abs(want.data[i]), smallest) + error * largest;
    if (std::abs(got.data[i] - want.data[i]) <= allowed) continue;
    return testing::AssertionFailure()
           << "pixel " << i / want.shape.channels << ", channel " << i % want.shape.channels
           << " is " << got.data[i] << ", not within " << allowed << " of " << want.data[i];
  }
  return testing::AssertionSuccess();
}

}  // namespace dnv2::conformance
