#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

namespace dnv2 {

// A 64-bit FNV-1a hash, to detect accidental changes. Checkpoints store it, so it must not change.
class Digest {
 public:
  template <typename... Numbers>
    requires(std::is_arithmetic_v<Numbers> && ...)
  void add(const Numbers&... numbers) {
    (add_bytes(std::as_bytes(std::span(&numbers, 1))), ...);
  }

  void add(std::string_view text) {
    add(text.size());
    add_bytes(std::as_bytes(std::span(text)));
  }

  void add_bytes(std::span<const std::byte> bytes) {
    for (const std::byte byte : bytes) {
      value_ = (value_ ^ static_cast<std::uint64_t>(byte)) * 0x100000001b3;
    }
  }

  std::uint64_t value() const { return value_; }

 private:
  std::uint64_t value_ = 0xcbf29ce484222325;
};

}  // namespace dnv2
