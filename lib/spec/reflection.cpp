#include "spec/reflection.h"

#include <fmt/ranges.h>
#include <google/protobuf/text_format.h>

#include <deque>

namespace dnv2::spec {
namespace {

std::vector<std::string_view> value_names(const google::protobuf::EnumDescriptor& type) {
  std::vector<std::string_view> names(type.value_count());
  for (int i = 0; i < type.value_count(); ++i) names[i] = type.value(i)->name();
  return names;
}

}  // namespace

std::vector<std::string> field_names(const Descriptor& type) {
  std::vector<std::string> names(type.field_count());
  for (int i = 0; i < type.field_count(); ++i) names[i] = type.field(i)->name();
  return names;
}

FieldRef member_ref(const FieldRef& block, const FieldDescriptor& field) {
  const bool is_map_value = field.containing_type()->options().map_entry() && is_block(field);
  return is_map_value ? block : block / field.name();
}

std::string entry_key(const Message& map_entry) {
  return map_entry.GetReflection()->GetString(map_entry, map_entry.GetDescriptor()->map_key());
}

bool parse_field_value(std::string_view text, const FieldDescriptor& field, Message& message) {
  FirstError error;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  // The parser's return value alone misses bad tokens, such as a string that is never closed.
  const bool is_parsed = parser.ParseFieldValueFromString(text, &field, &message);
  if (!is_parsed || !error.take().empty()) return false;
  // Proto3 lets an enum hold any number.
  return field.enum_type() == nullptr ||
         field.enum_type()->FindValueByNumber(
             message.GetReflection()->GetEnumValue(message, &field)) != nullptr;
}

std::string expected_value(const FieldDescriptor& field) {
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return "a block in braces";
    case FieldDescriptor::CPPTYPE_STRING:
      return "text in quotes";
    case FieldDescriptor::CPPTYPE_BOOL:
      return "true or false";
    case FieldDescriptor::CPPTYPE_ENUM:
      return fmt::format("one of {}, without quotes",
                         fmt::join(value_names(*field.enum_type()), ", "));
    case FieldDescriptor::CPPTYPE_INT32:
      return "a whole number that fits 32 bits";
    case FieldDescriptor::CPPTYPE_UINT32:
      return "a whole number, not negative, that fits 32 bits";
    default:
      return "a number";
  }
}

std::optional<std::string> find_block_with_field(const Descriptor& type, std::string_view name) {
  std::deque<std::pair<const Descriptor*, std::string>> blocks{{&type, ""}};
  for (; !blocks.empty(); blocks.pop_front()) {
    const auto& [block, path] = blocks.front();
    if (block->FindFieldByName(name) != nullptr) return path;
    for (int i = 0; i < block->field_count(); ++i) {
      const FieldDescriptor& field = *block->field(i);
      if (!is_block(field)) continue;
      blocks.emplace_back(field.message_type(),
                          fmt::format("{}{}{}", path, path.empty() ? "" : ".", field.name()));
    }
  }
  return std::nullopt;
}

}  // namespace dnv2::spec
