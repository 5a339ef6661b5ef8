#include "training/checkpoint/format.h"

#include <crc32c/crc32c.h>

#include <bit>
#include <cstring>

#include "checkpoint/checkpoint.pb.h"
#include "model/io/bounded_message.h"
#include "training/checkpoint/stored_network.h"
#include "training/checkpoint/stored_run.h"

namespace dnv2::checkpoint {
namespace {

// Every format version has this layout: magic, version, body, and a CRC-32C of those three.
constexpr std::string_view kMagic = "DNV2CKPT";
constexpr std::size_t kWordBytes = sizeof(std::uint32_t);
constexpr std::size_t kHeaderBytes = kMagic.size() + kWordBytes;

static_assert(std::endian::native == std::endian::little);

void append_word(std::string& bytes, std::uint32_t word) {
  bytes.append(reinterpret_cast<const char*>(&word), kWordBytes);
}

std::uint32_t word_at(std::string_view bytes, std::size_t offset) {
  std::uint32_t word = 0;
  std::memcpy(&word, bytes.data() + offset, kWordBytes);
  return word;
}

}  // namespace

std::string encode(const Checkpoint& checkpoint) {
  stored::Checkpoint body;
  store_run(checkpoint, body);
  store_network(checkpoint.learning, body);

  std::string bytes(kMagic);
  bytes.reserve(kHeaderBytes + body.ByteSizeLong() + kWordBytes);
  append_word(bytes, kFormatVersion);
  if (!body.AppendToString(&bytes)) throw Error("the checkpoint is larger than the limit of 2 GiB");
  append_word(bytes, crc32c::Crc32c(bytes));
  return bytes;
}

void verify(std::string_view bytes, std::string_view name) {
  if (bytes.size() < kHeaderBytes + kWordBytes || !bytes.starts_with(kMagic)) {
    throw Damaged("{} does not begin as a checkpoint does", name);
  }
  const std::size_t end = bytes.size() - kWordBytes;
  if (crc32c::Crc32c(bytes.substr(0, end)) != word_at(bytes, end)) {
    throw Damaged("{} is cut short or damaged: its checksum does not match", name);
  }
  if (const std::uint32_t version = word_at(bytes, kMagic.size()); version > kFormatVersion) {
    throw InputError(
        "{} has checkpoint format {}, and this program reads formats up to {}; resume it with the "
        "newer detectnet_v2 that wrote it",
        name, version, kFormatVersion);
  }
}

Checkpoint decode(std::string_view bytes, std::string_view name) {
  verify(bytes, name);
  stored::Checkpoint body;
  try {
    if (!model_io::parse_bounded(
            bytes.substr(kHeaderBytes, bytes.size() - kHeaderBytes - kWordBytes), body)) {
      throw InputError("its body cannot be parsed");
    }
    Checkpoint checkpoint{.learning = load_network(body)};
    load_run(body, checkpoint);
    return checkpoint;
  } catch (const InputError& fault) {
    throw InputError("{} is not a checkpoint that detectnet_v2 wrote: {}", name, fault.what());
  }
}

}  // namespace dnv2::checkpoint
