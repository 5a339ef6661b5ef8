// Serialises the values that ranks exchange. Ranks check that they run the same version, so
// trivially copyable structs are sent as raw bytes.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace dnv2::comm {

template <typename T>
concept Plain = std::is_trivially_copyable_v<T>;

// A struct that is not trivially copyable lists the members to serialise in a function `static auto
// fields(auto& self)`, which returns a tuple of references.
template <typename T>
concept HasFields = requires(T value) { T::fields(value); };

template <typename T>
void append_to(std::string& bytes, const T& value) {
  if constexpr (HasFields<T>) {
    std::apply([&](const auto&... field) { (append_to(bytes, field), ...); }, T::fields(value));
  } else if constexpr (Plain<T>) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else {
    append_to(bytes, value.size());
    for (const auto& element : value) append_to(bytes, element);
  }
}

template <typename T>
void take_from(std::string_view& bytes, T& value) {
  if constexpr (HasFields<T>) {
    std::apply([&](auto&... field) { (take_from(bytes, field), ...); }, T::fields(value));
  } else if constexpr (Plain<T>) {
    if (bytes.size() < sizeof value) throw std::length_error("a rank's message is cut short");
    bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
    bytes.remove_prefix(sizeof value);
  } else {
    std::size_t count = 0;
    take_from(bytes, count);
    if (count > bytes.size()) throw std::length_error("a rank's message is cut short");
    value.resize(count);
    for (auto& element : value) take_from(bytes, element);
  }
}

template <typename T>
std::string to_bytes(const T& value) {
  std::string bytes;
  append_to(bytes, value);
  return bytes;
}

template <typename T>
T from_bytes(std::string_view bytes) {
  T value{};
  take_from(bytes, value);
  return value;
}

}  // namespace dnv2::comm
