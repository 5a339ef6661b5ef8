#include "fuzz/mutators.h"

#include <google/protobuf/unknown_field_set.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

namespace dnv2::fuzz {
namespace {

using google::protobuf::UnknownField;
using nlohmann::json;

const auto& any_of(const auto& choices, Random& random) {
  return choices[random.integer(0, std::ssize(choices) - 1)];
}

// Returns a number that is small or next to a power of two, where limits and overflows lie.
std::int64_t edgy_number(Random& random) {
  if (random.chance(0.5)) return random.integer(-1, 8);
  return (std::int64_t{1} << random.integer(3, random.chance(0.5) ? 16 : 62)) +
         random.integer(-1, 1);
}

void collect_values(json& value, std::vector<json*>& values) {
  values.push_back(&value);
  if (!value.is_structured()) return;
  for (json& child : value) collect_values(child, values);
}

void mutate_value(json& value, const json& other, Random& random, const MutateBytes& mutate_bytes) {
  if (random.chance(0.25)) {
    value = other;
  } else if (value.is_string()) {
    value = mutate_bytes(value);
  } else if (value.is_number() && random.chance(0.25)) {
    value = any_of(std::array{0.5, -1e300, 1e300, 1e-300, 3e38, 1e19}, random);
  } else if (!value.is_structured() || value.empty()) {
    value = edgy_number(random);
  } else if (value.is_array() && value[0].is_number() && random.chance(0.5)) {
    value = std::vector(value.size(), edgy_number(random));  // keeps a square window square
  } else {
    const auto child = std::next(value.begin(), random.integer(0, std::ssize(value) - 1));
    if (random.chance(0.5)) {
      value.erase(child);
    } else if (value.is_array()) {
      value.insert(child, json(*child));
    } else {
      value[mutate_bytes(child.key())] = json(*child);
    }
  }
}

}  // namespace

std::optional<std::string> mutate_json(const std::string& text, Random& random,
                                       const MutateBytes& mutate_bytes) {
  json root = json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!root.is_object()) return std::nullopt;
  std::vector<json*> values;
  collect_values(root, values);
  mutate_value(*any_of(values, random), json(*any_of(values, random)), random, mutate_bytes);
  return root.dump(-1, ' ', /*ensure_ascii=*/false, json::error_handler_t::ignore);
}

std::optional<std::string> mutate_message(const std::string& bytes, Random& random,
                                          const MutateBytes& mutate_bytes) {
  google::protobuf::UnknownFieldSet fields;
  if (!fields.ParseFromString(bytes) || fields.empty()) return std::nullopt;
  // Pick the longer of two random fields, since long fields hold more to mutate.
  const auto pick = [&] { return static_cast<int>(random.integer(0, fields.field_count() - 1)); };
  const auto length = [&](int index) {
    const UnknownField& field = fields.field(index);
    return field.type() == UnknownField::TYPE_LENGTH_DELIMITED ? field.length_delimited().size()
                                                               : 0;
  };
  const int index = std::ranges::max({pick(), pick()}, {}, length);
  UnknownField& field = *fields.mutable_field(index);

  if (random.chance(0.05)) {
    fields.DeleteSubrange(index, 1);
  } else if (random.chance(0.05)) {
    fields.AddField(UnknownField(field));
  } else if (field.type() == UnknownField::TYPE_VARINT) {
    field.set_varint(edgy_number(random));
  } else if (field.type() == UnknownField::TYPE_FIXED32) {
    field.set_fixed32(static_cast<std::uint32_t>(random.bits()));
  } else if (field.type() == UnknownField::TYPE_LENGTH_DELIMITED) {
    const std::string inner(field.length_delimited());
    std::optional<std::string> changed = mutate_json(inner, random, mutate_bytes);
    if (!changed && random.chance(0.9)) changed = mutate_message(inner, random, mutate_bytes);
    field.set_length_delimited(changed ? *changed : mutate_bytes(inner));
  }
  std::string result;
  if (!fields.SerializeToString(&result)) return std::nullopt;
  return result;
}

}  // namespace dnv2::fuzz
