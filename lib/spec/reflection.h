// Small helpers over protobuf's reflection.
#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/message.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "spec/spec_diagnostics.h"

namespace dnv2::spec {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// Keeps the first of protobuf's error messages, which protobuf would otherwise log.
class FirstError : public google::protobuf::io::ErrorCollector {
 public:
  void RecordError(int /*line*/, int /*column*/, absl::string_view message) override {
    if (message_.empty()) message_ = message;
  }

  std::string take() { return std::exchange(message_, {}); }

 private:
  std::string message_;
};

inline bool is_block(const FieldDescriptor& field) { return field.message_type() != nullptr; }
inline bool is_text(const FieldDescriptor& field) {
  return field.type() == FieldDescriptor::TYPE_STRING;
}

std::vector<std::string> field_names(const Descriptor& type);

// Returns the FieldRef of a field of `block`. Paths leave out the `value` of a map of blocks, as in
// "target_class_config[car].cov_radius_x".
FieldRef member_ref(const FieldRef& block, const FieldDescriptor& field);

std::string entry_key(const Message& map_entry);

// Parses `text` into a field, appending if it is a list. Returns false if the text is invalid.
bool parse_field_value(std::string_view text, const FieldDescriptor& field, Message& message);

// Describes the values that a field accepts, such as "true or false", for error messages.
std::string expected_value(const FieldDescriptor& field);

// Returns the path, below `type`, of the nearest block that has a field of this name.
std::optional<std::string> find_block_with_field(const Descriptor& type, std::string_view name);

}  // namespace dnv2::spec
