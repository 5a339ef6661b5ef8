#include "data/records/tfrecord.h"

#include <gmock/gmock.h>

#include "datasets/dataset_fixtures.h"
#include "support/errors.h"
#include "support/test_files.h"

namespace dnv2::data {
namespace {

using test::mentions;

std::string reading_error(std::string_view content) {
  const test::TempFolder folder;
  return test::error_of<InputError>([&] { test::read_payloads(folder.write("shard", content)); });
}

TEST(TfRecord, FramesPayloadsAsTensorFlowDoes) {
  const auto path = test::data_path("vectors/convert/sequence/kitti-fold-000-of-003");
  const std::vector<std::string> payloads = test::read_payloads(path);
  std::string framed;
  for (const std::string& payload : payloads) framed += wrap_record(payload);
  EXPECT_EQ(payloads.size(), 3);
  EXPECT_EQ(framed, read_file(path));
}

TEST(TfRecord, ReadsEmptyFilesAndEmptyRecords) {
  const test::TempFolder folder;
  EXPECT_THAT(test::read_payloads(folder.write("none", "")), testing::IsEmpty());
  EXPECT_THAT(test::read_payloads(folder.write("two", wrap_record("") + wrap_record("a"))),
              testing::ElementsAre("", "a"));
}

TEST(TfRecord, NamesTheRecordWhereverItIsCutOrDamaged) {
  const std::string first = wrap_record("first");
  const std::string both = first + wrap_record("second");
  for (std::size_t at = first.size() + 1; at < both.size(); ++at) {
    EXPECT_THAT(reading_error(both.substr(0, at)), mentions("shard: record 2 is cut short"));
    std::string damaged = both;
    damaged[at] ^= 1;
    EXPECT_THAT(reading_error(damaged), mentions("shard: record 2 fails its checksum"));
  }
}

TEST(TfRecord, RefusesARecordOverTheLimitByItsHeaderAlone) {
  const std::string header = wrap_record(std::string(kMaxRecordBytes + 1, 'x')).substr(0, 12);
  EXPECT_THAT(reading_error(header), mentions("limit of 64 MiB"));
}

}  // namespace
}  // namespace dnv2::data
