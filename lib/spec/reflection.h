// Small helpers over protobuf's reflection.
#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/message.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "spec/spec_diagnostics.h"

namespace dnv2::spec {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

inline bool is_block(const FieldDescriptor& field) { return field.message_type() != nullptr; }
inline bool is_text(const FieldDescriptor& field) {
  return field.type() == FieldDescriptor::TYPE_STRING;
}

std::vector<std::string> field_names(const Descriptor& type);

// The place of a field in the block at `block`. Paths leave out the `value` of a map of blocks:
// "target_class_config[car].cov_radius_x".
FieldRef member_place(const FieldRef& block, const FieldDescriptor& field);

std::string entry_key(const Message& map_entry);

// Sets a field from its text, or adds to it if it is a list. False if the text is no such value.
bool parse_field_value(std::string_view text, const FieldDescriptor& field, Message& message);

// What parse_field_value() takes, for a message: "true or false".
std::string expected_value(const FieldDescriptor& field);

// The path, below `type`, of the nearest block that has a field of this name.
std::optional<std::string> find_home(const Descriptor& type, std::string_view name);

}  // namespace dnv2::spec
