#include "training/checkpoint/format.h"

#include <crc32c/crc32c.h>
#include <gmock/gmock.h>

#include <cstring>

#include "base/files.h"
#include "support/errors.h"
#include "support/test_files.h"
#include "training/checkpoint/example.h"

namespace dnv2::checkpoint {
namespace {

void expect_same(const Checkpoint& got, const Checkpoint& want) {
  EXPECT_TRUE(got.setup == want.setup);
  EXPECT_TRUE(got.progress == want.progress);
  EXPECT_TRUE(got.learning.weights == want.learning.weights);
  EXPECT_TRUE(got.learning.first_moments == want.learning.first_moments);
  EXPECT_TRUE(got.learning.second_moments == want.learning.second_moments);
  const auto scalars = [](const device::StepState& state) {
    return std::tuple(state.scale_exponent, state.updates, state.skipped_steps, state.good_steps);
  };
  EXPECT_EQ(scalars(got.learning.optimizer), scalars(want.learning.optimizer));
}

TEST(Format, KeepsEverything) {
  Checkpoint checkpoint = example_checkpoint(7);
  expect_same(decode(encode(checkpoint), "c"), checkpoint);
  checkpoint.progress.best_map.reset();
  checkpoint.progress.early_stopping = {};
  expect_same(decode(encode(checkpoint), "c"), checkpoint);
}

TEST(Format, OpensVersion1) {
  const std::string bytes = read_file(test::data_path("formats/checkpoint-1.ckpt"));
  expect_same(decode(bytes, "c"), example_checkpoint(7));
}

TEST(Format, DetectsEveryTruncationAndEveryFlippedByte) {
  const std::string bytes = encode(example_checkpoint(7));
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    ASSERT_THROW(decode(bytes.substr(0, i), "c"), Damaged) << i;
    for (const int mask : {0x01, 0x80, 0xff}) {
      std::string flipped = bytes;
      flipped[i] = static_cast<char>(flipped[i] ^ mask);
      ASSERT_THROW(decode(flipped, "c"), Damaged) << i;
    }
  }
  EXPECT_THROW(decode(bytes + '\0', "c"), Damaged);
}

TEST(Format, RefusesANewerVersionWithoutCallingItDamaged) {
  std::string bytes = encode(example_checkpoint(7));
  bytes[8] = 2;
  const std::uint32_t checksum = crc32c::Crc32c(bytes.data(), bytes.size() - 4);
  std::memcpy(&bytes[bytes.size() - 4], &checksum, 4);
  EXPECT_THAT(test::error_of([&] { decode(bytes, "new.ckpt"); }),
              testing::HasSubstr("new.ckpt has checkpoint format 2, and this program reads"));
}

}  // namespace
}  // namespace dnv2::checkpoint
