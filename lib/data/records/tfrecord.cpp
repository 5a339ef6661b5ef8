#include "data/records/tfrecord.h"

#include <crc32c/crc32c.h>

#include <bit>
#include <cstdint>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "base/liveness.h"
#include "base/paths.h"

namespace dnv2::data {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::size_t kChecksumBytes = sizeof(std::uint32_t);
constexpr std::size_t kHeaderBytes = sizeof(std::uint64_t) + kChecksumBytes;

template <typename Integer>
std::string_view bytes_of(const Integer& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::uint32_t masked_checksum(std::string_view bytes) {
  return std::rotr(crc32c::Crc32c(bytes.data(), bytes.size()), 15) + 0xa282ead8;
}

bool ends_with_its_checksum(std::string_view block) {
  return block.ends_with(bytes_of(masked_checksum(block.substr(0, block.size() - kChecksumBytes))));
}

}  // namespace

std::string wrap_record(std::string_view payload) {
  const std::uint64_t length = payload.size();
  std::string record;
  record.reserve(kHeaderBytes + payload.size() + kChecksumBytes);
  for (const std::string_view part : {bytes_of(length), payload}) {
    record += part;
    record += bytes_of(masked_checksum(part));
  }
  return record;
}

bool starts_with_record(const std::filesystem::path& path) {
  std::string header(kHeaderBytes, '\0');
  return open_for_reading(path).read(header.data(), kHeaderBytes) && ends_with_its_checksum(header);
}

RecordReader::RecordReader(std::filesystem::path path)
    : path_(std::move(path)), file_(open_for_reading(path_)) {}

std::optional<std::string_view> RecordReader::next() {
  note_progress();
  if (file_.peek() == std::ifstream::traits_type::eof() && !file_.bad()) return std::nullopt;
  ++count_;
  read(kHeaderBytes);
  std::uint64_t length = 0;
  std::memcpy(&length, buffer_.data(), sizeof length);
  if (length > kMaxRecordBytes) {
    throw InputError("{} has {} bytes, more than the limit of {} MiB", place(), length,
                     kMaxRecordBytes / kMebibyte);
  }
  read(length + kChecksumBytes);
  return std::string_view(buffer_).substr(0, length);
}

std::string RecordReader::place() const {
  return fmt::format("{}: record {}", path_.string(), count_);
}

// Reads `bytes` bytes into buffer_, and verifies the checksum that they end with.
void RecordReader::read(std::size_t bytes) {
  buffer_.resize(bytes);
  if (!file_.read(buffer_.data(), static_cast<std::streamsize>(bytes))) {
    throw InputError("{} is cut short; copy or convert the dataset again", place());
  }
  if (!ends_with_its_checksum(buffer_)) {
    throw InputError("{} fails its checksum; copy or convert the dataset again", place());
  }
}

}  // namespace dnv2::data
