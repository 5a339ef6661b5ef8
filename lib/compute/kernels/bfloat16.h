// bfloat16 for the host, using integer operations that a compiler can vectorise.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "compute/kernels/lanes.h"

namespace dnv2::kernels {

class BFloat16 {
 public:
  BFloat16() = default;
  explicit BFloat16(float value) : bits_(static_cast<std::uint16_t>(nearest_bits(value))) {}

  explicit operator float() const { return std::bit_cast<float>(std::uint32_t{bits_} << 16); }

  // Returns the bits of the nearest bfloat16, with ties going to even.
  static std::uint32_t nearest_bits(float value) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    const bool is_nan = static_cast<std::int32_t>(bits & 0x7fffffff) > 0x7f800000;
    const std::uint32_t rounded = bits + 0x7fff + ((bits >> 16) & 1);
    return (is_nan ? kQuietNan : rounded) >> 16;
  }

 private:
  static constexpr std::uint32_t kQuietNan = 0x7fc00000;

  std::uint16_t bits_;
};

// These types convert a whole group as one vector. Lane by lane, GCC would write two halves to the
// stack and read them back whole, which stalls the CPU for longer than a batch norm takes.
using NarrowBits [[gnu::vector_size(sizeof(Packet<BFloat16>))]] = std::uint16_t;
using WideBits [[gnu::vector_size(sizeof(Lanes))]] = std::uint32_t;

template <>
inline Lanes load<BFloat16>(const void* array, std::size_t group) {
  const auto narrow = std::bit_cast<NarrowBits>(static_cast<const Packet<BFloat16>*>(array)[group]);
  const WideBits wide = __builtin_convertvector(narrow, WideBits) << 16;
  return std::bit_cast<Lanes>(wide);
}

template <>
inline void store<BFloat16>(void* array, std::size_t group, const Lanes& values) {
  const Packet<std::uint32_t> rounded = map(BFloat16::nearest_bits, values);
  WideBits wide;
  std::memcpy(&wide, &rounded, sizeof wide);
  static_cast<Packet<BFloat16>*>(array)[group] =
      std::bit_cast<Packet<BFloat16>>(__builtin_convertvector(wide, NarrowBits));
}

}  // namespace dnv2::kernels
