#include <gmock/gmock.h>

#include <set>

#include "base/diagnostics.h"
#include "base/files.h"
#include "base/log.h"
#include "base/random.h"
#include "base/text.h"
#include "support/errors.h"
#include "support/test_files.h"

namespace dnv2 {
namespace {

namespace fs = std::filesystem;
using testing::ContainsRegex;
using testing::EndsWith;
using testing::HasSubstr;

TEST(Diagnostics, ListsEveryErrorInLineOrder) {
  Diagnostics diagnostics;
  diagnostics.error({"a.txt", 9}, "later");
  diagnostics.error({"a.txt", 2, 5}, "earlier");
  EXPECT_EQ(test::error_of<InputError>([&] { diagnostics.report(); }),
            "2 mistakes:\na.txt:2:5: earlier\na.txt:9: later");
}

TEST(Diagnostics, CountsWhatIsTooLongToList) {
  Diagnostics diagnostics;
  for (int line = 1; line <= 130; ++line) diagnostics.error({"a.txt", line}, "wrong");
  EXPECT_THAT(test::error_of([&] { diagnostics.report(); }), EndsWith("... and 30 more"));
}

TEST(Log, RecordsHaveTaosPrefix) {
  const log::Capture capture;
  log::warning("{} boxes", 3);
  log::debug("hidden");
  EXPECT_THAT(capture.text(),
              ContainsRegex(R"(^[0-9-]{10} [0-9:]{8},[0-9]{3} \[TAO Toolkit\] \[WARNING\] )"
                            "base.base_test [0-9]+: 3 boxes\n$"));
}

TEST(Files, FailedReplacementKeepsTheOldFileAndLeavesNothingBehind) {
  const test::TempFolder folder;
  const fs::path path = folder.write("model", "old");
  const auto fail_halfway = [](const fs::path& temporary) {
    append_to_file(temporary, "ne");
    throw Error("disk full");
  };
  EXPECT_EQ(test::error_of([&] { const StagedFile file(path, fail_halfway); }), "disk full");
  EXPECT_EQ(read_file(path), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

TEST(Files, ReadErrorsNameTheFileAndTheCause) {
  const test::TempFolder folder;
  EXPECT_THAT(test::error_of([&] { read_file(folder.path() / "absent"); }),
              HasSubstr("absent: cannot read: No such file"));
  EXPECT_THAT(test::error_of([&] { read_file(folder.path()); }), HasSubstr("Is a directory"));
  EXPECT_THAT(test::error_of([] { read_file("/dev/zero", kMebibyte); }),
              HasSubstr("limit of 1 MiB"));
}

TEST(Random, StreamsDependOnEveryPartOfTheKey) {
  const std::set<std::uint64_t> firsts = {
      Random(1, RandomUse::kAugment, {2, 3}).bits(), Random(1, RandomUse::kAugment, {3, 2}).bits(),
      Random(2, RandomUse::kAugment, {2, 3}).bits(), Random(1, RandomUse::kWeights, {2, 3}).bits()};
  EXPECT_EQ(firsts.size(), 4U);
  EXPECT_TRUE(firsts.contains(Random(1, RandomUse::kAugment, {2, 3}).bits()));
}

TEST(Random, TruncatedNormalHasTheKnownSpread) {
  constexpr int kDraws = 100'000;
  Random random(5);
  double squares = 0;
  for (int i = 0; i < kDraws; ++i) {
    const double value = random.truncated_normal(3);
    ASSERT_LE(std::abs(value), 6);
    squares += value * value;
  }
  EXPECT_NEAR(std::sqrt(squares / kDraws), 3 * 0.879626, 0.02);
}

TEST(Text, SuggestsOnlyCloseWords) {
  const std::vector<std::string> fields = {"num_epochs", "num_layers", "optimizer"};
  EXPECT_EQ(closest_match("Num_Epoch", fields), "num_epochs");
  EXPECT_EQ(closest_match("dropout", fields), std::nullopt);
}

}  // namespace
}  // namespace dnv2
