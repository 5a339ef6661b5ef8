// Fuzzes the checkpoint reader. An input is the body of a checkpoint.

#include <crc32c/crc32c.h>

#include <cstdint>

#include "fuzz/targets/targets.h"
#include "model/graph/quantize.h"
#include "training/checkpoint/example.h"
#include "training/checkpoint/format.h"

namespace dnv2::fuzz {
namespace {

constexpr std::string_view kCheckpointHeader("DNV2CKPT\1\0\0\0", 12);

void read_checkpoint(std::string_view body) {
  std::string bytes = fmt::format("{}{}", kCheckpointHeader, body);
  const std::uint32_t checksum = crc32c::Crc32c(bytes);
  bytes.append(reinterpret_cast<const char*>(&checksum), sizeof checksum);
  const std::string saved = encode(checkpoint::decode(bytes, "input"));
  require(encode(checkpoint::decode(saved, "saved")) == saved, "saving changes nothing");
}

std::string body_of(const checkpoint::Checkpoint& checkpoint) {
  const std::string bytes = encode(checkpoint);
  return {bytes.begin() + kCheckpointHeader.size(), bytes.end() - sizeof(std::uint32_t)};
}

std::vector<std::string> checkpoint_seeds() {
  const checkpoint::Checkpoint plain = checkpoint::example_checkpoint(7);
  const graph::Graph quantized = for_quantized_training(plain.learning.weights);
  return {body_of(plain),
          body_of({plain.setup, plain.progress, {quantized, quantized, quantized}})};
}

}  // namespace

Target checkpoints_target() { return {"checkpoints", read_checkpoint, checkpoint_seeds}; }

}  // namespace dnv2::fuzz
