// Parses protobuf messages from users' files. ParseFromString() alone has no limit on the number of
// fields, and a two-byte field can take a hundred bytes in memory.
#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/message.h>
#include <google/protobuf/wire_format_lite.h>

#include <cstdint>
#include <string_view>

#include "base/error.h"

namespace dnv2::model_io {

// The most fields in a message, nested ones included. A packed list of numbers counts as one.
inline constexpr int kMaxMessageFields = 1'000'000;

// Adds the number of a message's fields, nested ones included, to `count`. Stops at corrupt data.
inline void count_fields(google::protobuf::io::CodedInputStream& input,
                         const google::protobuf::Descriptor& type, int& count) {
  using Wire = google::protobuf::internal::WireFormatLite;
  while (const std::uint32_t tag = input.ReadTag()) {
    if (++count > kMaxMessageFields) {
      throw InputError("has more fields than the limit of {}", kMaxMessageFields);
    }
    const auto* field = type.FindFieldByNumber(Wire::GetTagFieldNumber(tag));
    const Wire::WireType wire = Wire::GetTagWireType(tag);
    if (wire == Wire::WIRETYPE_LENGTH_DELIMITED && field && field->message_type()) {
      const auto outer = input.ReadLengthAndPushLimit();
      count_fields(input, *field->message_type(), count);
      input.PopLimit(outer);
    } else if (wire != Wire::WIRETYPE_START_GROUP && wire != Wire::WIRETYPE_END_GROUP &&
               !Wire::SkipField(&input, tag)) {
      return;
    }
  }
}

// Parses `bytes`, which must be under 2 GiB, and returns whether that succeeded. Throws InputError
// if there are too many fields; the caller adds the file's path to the message.
inline bool parse_bounded(std::string_view bytes, google::protobuf::Message& message) {
  if (bytes.size() > kMaxMessageFields) {
    google::protobuf::io::CodedInputStream input(
        reinterpret_cast<const std::uint8_t*>(bytes.data()), static_cast<int>(bytes.size()));
    int count = 0;
    count_fields(input, *message.GetDescriptor(), count);
  }
  return message.ParseFromString(bytes);
}

}  // namespace dnv2::model_io
