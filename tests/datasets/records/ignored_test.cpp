#include <gmock/gmock.h>

#include "base/log.h"
#include "data/records/example.h"
#include "data/records/split.h"
#include "datasets/dataset_fixtures.h"
#include "support/errors.h"
#include "support/test_files.h"

namespace dnv2::data {
namespace {

using testing::ElementsAre;

class IgnoredBoxes : public testing::Test {
 protected:
  static constexpr Box kBox{4, 3, 12, 9};

  std::vector<Frame> load(const AnnotatedFrame& frame) {
    experiment.dataset.sources = {{folder.write("shard", wrap_record(encode_example(frame))), "."}};
    return load_split(experiment, Split::kTraining, ImageUse::kLabelsOnly);
  }

  test::TempFolder folder;
  log::Capture log;
  spec::Experiment experiment{.dataset = {.class_mapping = {{"crate", 0}}}, .classes = {{"crate"}}};
};

TEST_F(IgnoredBoxes, ARecordWithoutAnyKeepsItsBytes) {
  const auto shard = test::data_path("formats/records_manifest_v1/demo-fold-001-of-002");
  for (const std::string& payload : test::read_payloads(shard)) {
    EXPECT_EQ(encode_example(decode_example(payload)), payload);
  }
}

TEST_F(IgnoredBoxes, TheReleasedSampleOpens) {
  const std::string payload =
      test::read_payloads(test::data_path("formats/record_with_ignored_boxes")).at(0);
  const AnnotatedFrame frame = decode_example(payload);
  std::vector<Ignored> marks;
  marks.reserve(frame.objects.size());
  for (const Object& object : frame.objects) marks.push_back(object.ignored);
  EXPECT_THAT(marks, ElementsAre(Ignored::kNo, Ignored::kDifficult, Ignored::kCrowd));
  EXPECT_EQ(decode_example(encode_example(frame)).objects[2].ignored, Ignored::kCrowd);

  std::string damaged = payload;
  damaged.back() = 3;
  EXPECT_THAT(test::error_of([&] { decode_example(damaged); }), test::mentions("target/ignored"));
}

TEST_F(IgnoredBoxes, AreTurnedUprightAndNeedNoMapping) {
  const Frame frame = load({.id = "a",
                            .size = {32, 16},
                            .objects = {{"crate", kBox},
                                        {.name = "crate", .box = kBox, .ignored = Ignored::kCrowd},
                                        {.name = "ant", .box = kBox, .ignored = Ignored::kCrowd}},
                            .orientation = 2})
                          .at(0);
  EXPECT_THAT(frame.boxes, ElementsAre(LabelledBox{0, {20, 3, 28, 9}}));
  EXPECT_THAT(frame.ignored, ElementsAre(IgnoredBox{0, {20, 3, 28, 9}, true}));
  EXPECT_THAT(log.text(), testing::Not(test::mentions("\"ant\"")));
}

TEST_F(IgnoredBoxes, ASetWithNoOthersIsRefused) {
  const AnnotatedFrame frame{
      "a", {32, 16}, {{.name = "crate", .box = kBox, .ignored = Ignored::kDifficult}}};
  EXPECT_THAT(test::error_of([&] { load(frame); }), test::mentions("is marked difficult"));
}

}  // namespace
}  // namespace dnv2::data
