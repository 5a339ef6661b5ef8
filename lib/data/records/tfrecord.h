// The TFRecord container, which holds both dataset shards and TensorBoard events.
// A record is its length, that length's checksum, the payload and the payload's checksum.
#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>

#include "base/files.h"

namespace dnv2::data {

inline constexpr std::size_t kMaxRecordBytes = 64 * kMebibyte;

// Wraps `payload` as one record. A TFRecord file is a series of such records.
std::string wrap_record(std::string_view payload);

// Returns whether a file begins with a valid record header: a length and its checksum.
bool starts_with_record(const std::filesystem::path& path);

// Reads a TFRecord file. Throws InputError, naming the record, if it is truncated or damaged.
class RecordReader {
 public:
  explicit RecordReader(std::filesystem::path path);

  // Returns the next payload, valid until the next call, or nothing at the end of the file.
  std::optional<std::string_view> next();

  // Describes the current record for messages, as "FILE: record N", counting from 1.
  std::string place() const;

 private:
  void read(std::size_t bytes);

  std::filesystem::path path_;
  std::ifstream file_;
  std::string buffer_;
  std::size_t count_ = 0;
};

}  // namespace dnv2::data
