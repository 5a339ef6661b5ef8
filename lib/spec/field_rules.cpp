#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "spec/rules.h"
#include "tao/common.pb.h"

namespace dnv2::spec {
namespace {

void reject_field(const FieldRef& at, std::string_view message) {
  if (at.is_valid()) at.reject(at.location(), message);
}

std::string describe_bounds(const tao::Rule& rule) {
  std::vector<std::string> bounds;
  if (rule.has_min()) bounds.push_back(fmt::format("at least {}", rule.min()));
  if (rule.has_above()) bounds.push_back(fmt::format("above {}", rule.above()));
  if (rule.has_max()) bounds.push_back(fmt::format("at most {}", rule.max()));
  if (rule.has_below()) bounds.push_back(fmt::format("below {}", rule.below()));
  return fmt::to_string(fmt::join(bounds, " and "));
}

bool is_within_bounds(double value, const tao::Rule& rule) {
  return (!rule.has_min() || value >= rule.min()) && (!rule.has_above() || value > rule.above()) &&
         (!rule.has_max() || value <= rule.max()) && (!rule.has_below() || value < rule.below());
}

template <typename Number>
void check_number(Number value, const tao::Rule& rule, const FieldRef& at) {
  constexpr int kLargestInt = std::numeric_limits<int>::max();
  const auto exact = static_cast<double>(value);
  if (!std::isfinite(exact)) {
    reject_field(at, fmt::format("must be a finite number; found {}", value));
  } else if (!is_within_bounds(exact, rule)) {
    reject_field(at, at.is_written()
                         ? fmt::format("must be {}; found {}", describe_bounds(rule), value)
                         : fmt::format("must be set, to a number {}", describe_bounds(rule)));
  } else if (std::numeric_limits<Number>::is_integer && !rule.has_max() && exact > kLargestInt) {
    reject_field(at, fmt::format("must be at most {}; found {}", kLargestInt, value));
  }
}

void check_text(const std::string& text, const tao::Rule& rule, const FieldRef& at) {
  const auto& choices = rule.one_of();
  if (!choices.empty() && (rule.required() || !text.empty()) &&
      std::ranges::find(choices, text) == choices.end()) {
    reject_field(at, fmt::format("must be one of {}{}", fmt::join(choices, ", "),
                                 text.empty() ? "" : fmt::format("; found {:?}", text)));
  } else if (rule.required() && text.empty()) {
    reject_field(at, at.is_written() ? "must not be empty" : "must be set");
  }
}

// Checks one value of a field. `index` selects the element of a list, and is otherwise ignored.
void check_value(const Message& block, const FieldDescriptor& field, int index,
                 const tao::Rule& rule, const FieldRef& at) {
  const auto& read = *block.GetReflection();
  const bool in_list = field.is_repeated();
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return check_number(
          in_list ? read.GetRepeatedInt32(block, &field, index) : read.GetInt32(block, &field),
          rule, at);
    case FieldDescriptor::CPPTYPE_UINT32:
      return check_number(
          in_list ? read.GetRepeatedUInt32(block, &field, index) : read.GetUInt32(block, &field),
          rule, at);
    case FieldDescriptor::CPPTYPE_FLOAT:
      return check_number(
          in_list ? read.GetRepeatedFloat(block, &field, index) : read.GetFloat(block, &field),
          rule, at);
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return check_number(
          in_list ? read.GetRepeatedDouble(block, &field, index) : read.GetDouble(block, &field),
          rule, at);
    case FieldDescriptor::CPPTYPE_STRING:
      return check_text(
          in_list ? read.GetRepeatedString(block, &field, index) : read.GetString(block, &field),
          rule, at);
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return check_fields(
          in_list ? read.GetRepeatedMessage(block, &field, index) : read.GetMessage(block, &field),
          at);
    default:
      return;
  }
}

void check_field(const Message& block, const FieldDescriptor& field, const FieldRef& at) {
  const auto& read = *block.GetReflection();
  const tao::Rule& rule = field.options().GetExtension(tao::rule);
  const int count = field.is_repeated() ? read.FieldSize(block, &field)
                                        : static_cast<int>(read.HasField(block, &field));
  if (count > 0 && !rule.no_effect().empty()) {
    at.no_effect(rule.no_effect());
    if (is_block(field)) return;
  }
  if (count == 0 && (is_block(field) || field.is_repeated())) {
    if (rule.required()) reject_field(at, "must be set");
    return;
  }
  if (!field.is_repeated()) return check_value(block, field, 0, rule, at);
  for (int i = 0; i < count; ++i) {
    if (field.is_map()) {
      const Message& entry = read.GetRepeatedMessage(block, &field, i);
      const FieldDescriptor& value = *field.message_type()->map_value();
      check_value(entry, value, 0, rule, member_ref(at[entry_key(entry)], value));
    } else {
      check_value(block, field, i, rule, at[i]);
    }
  }
}

void check_choice(const Message& block, const google::protobuf::OneofDescriptor& choice,
                  const FieldRef& at) {
  if (!choice.options().GetExtension(tao::required_choice)) return;
  if (block.GetReflection()->HasOneof(block, &choice)) return;
  std::vector<std::string_view> names;
  for (int i = 0; i < choice.field_count(); ++i) {
    names.push_back(choice.field(i)->name());
    if (!(at / names.back()).is_valid()) return;
  }
  at.error("{} must be set", fmt::join(names, " or "));
}

}  // namespace

void check_fields(const Message& block, const FieldRef& at) {
  const Descriptor& type = *block.GetDescriptor();
  for (int i = 0; i < type.field_count(); ++i) {
    check_field(block, *type.field(i), at / type.field(i)->name());
  }
  for (int i = 0; i < type.oneof_decl_count(); ++i) check_choice(block, *type.oneof_decl(i), at);
}

}  // namespace dnv2::spec
